/* Named arrays, from the put to the job that reads them. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/client/cases.h"
#include "tests/client/named.h"

void put_steps(uniqd_client *client, const char *name, uint64_t length,
               uniqd_visibility visibility) {
    const uniqd_array steps = host_steps(length);
    MUST(uniqd_put(client, name, steps, visibility, &err));
    free(steps.data);
}

uniqd_named *look_up(uniqd_client *client, const char *name) {
    uniqd_named *named;
    MUST(uniqd_lookup(client, name, &named, &err));
    return named;
}

void expect_stored_steps(uniqd_client *client, const char *name, uint64_t length, uint64_t step) {
    uniqd_named *named = look_up(client, name);
    ck_assert_uint_eq(named->members[0].array.length, length);
    const uniqd_array fetched =
        uniqd_view(UNIQD_I32, test_alloc(length * sizeof(int32_t) + 1), length);
    MUST(uniqd_copy(client, named->members[0].array, fetched, &err));
    expect_steps(fetched, length, step);
    free(fetched.data);
    uniqd_named_free(named);
}

uniqd_client *connect_other_user(const struct client_fixture *fixture) {
    return connect_with(OPTIONS(.address = fixture->daemon->tcp_url, .token = TEST_OTHER_TOKEN));
}

START_TEST(an_array_of_any_kind_can_be_put) {
    const struct client_fixture fixture =
        fixture_with(_i, (struct test_daemon_options){.gpus = TEST_SIMULATED_GPUS});
    uniqd_client *client = fixture.client;
    const uniqd_array host = host_steps(CHUNKS);
    uniqd_array in_caller;
    MUST(uniqd_upload(client, host, UNIQD_ON_CALLER, &in_caller, &err));
    MUST(uniqd_put(client, "source", host, UNIQD_PRIVATE, &err));
    uniqd_named *source = look_up(client, "source");
    const uniqd_array kinds[] = {host, shared_steps(client, CHUNKS), resident_steps(client, CHUNKS),
                                 in_caller, source->members[0].array};
    const uint64_t handles = report_of(client).arrays;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        MUST(uniqd_put(client, "a", kinds[i], UNIQD_PRIVATE, &err));
        expect_stored_steps(client, "a", CHUNKS, STEP);
        const uniqd_array firsts = uniqd_strided(kinds[i], SMALL, STEP * sizeof(int32_t));
        MUST(uniqd_put(client, "a", firsts, UNIQD_PRIVATE, &err));
        expect_stored_steps(client, "a", SMALL, 1);
        MUST(uniqd_put(client, "a", uniqd_strided(kinds[i], SMALL, 0), UNIQD_PRIVATE, &err));
        expect_stored_steps(client, "a", SMALL, SMALL);
        MUST(uniqd_put(client, "a", uniqd_subarray(kinds[i], 5, 0), UNIQD_PRIVATE, &err));
        expect_stored_steps(client, "a", 0, 1);
    }
    /* No staging array or version stays behind. On unix:// the count would include idle scratch
     * memory. */
    if (_i != TEST_UNIX) ck_assert_uint_eq(report_of(client).arrays, handles);
    uniqd_named_free(source);
    free(host.data);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_named_array_stands_wherever_an_input_can) {
    const enum test_gpus gpus = _i ? TEST_SIMULATED_GPUS : TEST_NO_GPU;
    const struct client_fixture fixture =
        fixture_with(TEST_UNIX, (struct test_daemon_options){.gpus = gpus});
    uniqd_client *client = fixture.client;
    put_steps(client, "a", LARGE, UNIQD_PRIVATE);
    uniqd_named *named = look_up(client, "a");
    const uniqd_array all = named->members[0].array, part = uniqd_subarray(all, 400, SMALL);
    ck_assert_int_eq(expect_runs(client, all), fixture.place);
    uniqd_result result;
    MUST(uniqd_find(client, part, uniqd_int(101), &result, &err));
    ck_assert_uint_eq(result.index, STEP);
    const uniqd_array backwards = uniqd_strided(uniqd_subarray(all, LARGE - 1, 1), LARGE, -4);
    MUST(uniqd_find(client, backwards, uniqd_int(0), &result, &err));
    ck_assert_uint_eq(result.index, LARGE - STEP);
    MUST(uniqd_mismatch(client, all, uniqd_subarray(all, 1, LARGE), &result, &err));
    ck_assert_uint_eq(result.index, STEP - 1);

    int32_t keys[SMALL], values[SMALL];
    MUST(uniqd_unique_by_key_copy(client, uniqd_subarray(all, 0, SMALL), part,
                                  UNIQD_VIEW(keys, SMALL), UNIQD_VIEW(values, SMALL), &result,
                                  &err));
    ck_assert_int_eq(values[result.count - 1], 100 + SMALL / STEP - 1);

    EXPECT(uniqd_unique_count(client, uniqd_strided(all, LARGE, 8), &result, &err), UNIQD_E_INVALID,
           "out of range");
    EXPECT(uniqd_unique(client, all, &result, &err), UNIQD_E_INVALID, "read-only");
    EXPECT(uniqd_copy(client, UNIQD_VIEW(keys, SMALL), part, &err), UNIQD_E_INVALID, "read-only");
    uniqd_job job = count_runs(all);
    job.on = UNIQD_ON_CALLER;
    EXPECT(uniqd_run(client, &job, &result, &err), UNIQD_E_INVALID, "cannot run in the caller");

    submit(client, count_runs(all));
    uniqd_named_free(named);
    ck_assert_uint_eq(collect(client).result.count, LARGE / STEP);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_view_outlasts_a_crash_and_follows_only_a_like_replacement) {
    const struct client_fixture fixture = fixture_open(_i);
    uniqd_client *client = fixture.client;
    put_steps(client, "a", SMALL, UNIQD_PRIVATE);
    uniqd_named *named = look_up(client, "a"), *fixed = look_up(client, "a");
    uniqd_named_fix_version(fixed);
    const uniqd_array view = named->members[0].array;
    test_daemon_kill(fixture.daemon);
    test_daemon_restart(fixture.daemon);
    uniqd_ping(client, NULL); /* it may be the one to find the old connection dead */
    expect_runs(client, view);
    expect_runs(client, fixed->members[0].array);

    uniqd_result result;
    const int32_t seven = 7;
    MUST(uniqd_put(client, "a", uniqd_strided(UNIQD_VIEW(&seven, 1), SMALL, 0), UNIQD_PRIVATE,
                   &err));
    MUST(uniqd_count(client, view, uniqd_int(7), &result, &err));
    ck_assert_uint_eq(result.count, SMALL);
    EXPECT(uniqd_unique_count(client, fixed->members[0].array, &result, &err), UNIQD_E_CHANGED,
           "replaced");

    put_steps(client, "a", SMALL + 1, UNIQD_PRIVATE);
    EXPECT(uniqd_unique_count(client, view, &result, &err), UNIQD_E_CHANGED, "now i32 [1001]");
    MUST(uniqd_remove(client, "a", &err));
    EXPECT(uniqd_unique_count(client, view, &result, &err), UNIQD_E_NOT_FOUND,
           uniqd_address(client));
    EXPECT(uniqd_remove(client, "a", &err), UNIQD_E_NOT_FOUND, uniqd_address(client));
    uniqd_named_free(named);
    uniqd_named_free(fixed);
    fixture_close(fixture);
}
END_TEST

struct event {
    int64_t at;
    uint8_t kinds[3];
};
UNIQD_DEFINE_RECORD(event_record, struct event, at, kinds);

START_TEST(a_name_holds_many_members) {
    enum { MEMBERS = 600 }; /* with their notes, several pages */
    const struct client_fixture fixture = fixture_open(TEST_UNIX);
    static char names[MEMBERS][32], note[200];
    static uniqd_member members[MEMBERS];
    memset(note, '\033', sizeof note - 1);
    const struct event events[] = {{5, {1, 2, 3}}, {6, {4, 5, 6}}};
    const uint64_t shape[] = {1, 2};
    for (int i = 0; i < MEMBERS; i++) {
        snprintf(names[i], sizeof names[i], "layers/%d:w", MEMBERS - i);
        members[i] = (uniqd_member){names[i], uniqd_view(UNIQD_F32, NULL, 0), .note = note};
    }
    members[0] = (uniqd_member){.array = UNIQD_VIEW(&events[0].at, 1), .shape = shape};
    members[MEMBERS - 1] = (uniqd_member){"events", uniqd_view_records(&event_record, events, 2),
                                          shape, 2, .note = "ms"};
    MUST(uniqd_put_members(fixture.client, "checkpoint", members, MEMBERS, UNIQD_PRIVATE, &err));

    uniqd_named *named = look_up(fixture.client, "checkpoint");
    ck_assert_uint_eq(named->entry.member_count, MEMBERS);
    for (int i = 1; i < MEMBERS - 1; i++) {
        ck_assert_ptr_eq(uniqd_named_member(named, names[i]), &named->members[i]);
        ck_assert_str_eq(named->members[i].note, note);
    }
    ck_assert_ptr_null(uniqd_named_member(named, NULL));
    ck_assert_ptr_null(uniqd_named_member(named, "layers"));
    ck_assert_uint_eq(uniqd_named_member(named, "")->rank, 0);
    const uniqd_member *found = uniqd_named_member(named, "events");
    ck_assert_uint_eq(found->rank, 2);
    ck_assert_mem_eq(found->shape, shape, sizeof shape);
    uniqd_result result;
    MUST(uniqd_find_if(fixture.client, found->array, uniqd_where("x.at == 6 && x.kinds[2] == 6"),
                       &result, &err));
    ck_assert_uint_eq(result.index, 1);
    uniqd_named_free(named);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_bad_put_leaves_the_old_version) {
    const struct client_fixture fixture = fixture_open(TEST_UNIX);
    uniqd_client *client = fixture.client;
    put_steps(client, "a", SMALL, UNIQD_PRIVATE);
    const int32_t values[] = {1, 2, 3};
    const uniqd_array three = UNIQD_VIEW(values, 3);
    const uint64_t four = 4, two = 2;
    const struct {
        uniqd_member members[2];
        const char *words;
    } cases[] = {
        {{{"x", .array = three}, {"x", .array = three}}, "two members"},
        {{{"x", .array = three}, {"y", three, &four, .rank = 1}}, "lacks 4 bytes"},
        {{{"x", three, &two, .rank = 1}, {"y", .array = three}}, "more than its shape"},
        {{{"x", .array = three}, {"y\n", .array = three}}, "control character"},
        {{{"x", .array = three}, {"y", three, .rank = 1}}, "no shape"},
        {{{"x", .array = three}, {.name = "y"}}, "no type"},
        {{{"x", .array = three}, {"y", .array = uniqd_view(UNIQD_U8, NULL, 1)}}, "neither data"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        EXPECT(uniqd_put_members(client, "a", cases[i].members, 2, UNIQD_PRIVATE, &err),
               UNIQD_E_INVALID, cases[i].words);
    EXPECT(uniqd_put(client, "0/a", three, UNIQD_PRIVATE, &err), UNIQD_E_INVALID, "'/'");

    uniqd_writer *writer;
    MUST(uniqd_put_begin(client, "a", UNIQD_PRIVATE, 0, &writer, &err));
    MUST(uniqd_put_member(writer, &(uniqd_member){.array = three}, &err));
    EXPECT(uniqd_put_more(writer, uniqd_view(UNIQD_F32, values, 0), &err), UNIQD_E_INVALID, "f32");
    EXPECT(uniqd_put_commit(writer, &err), UNIQD_E_INVALID, "f32");
    expect_stored_steps(client, "a", SMALL, STEP);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_listing_shows_what_the_user_may_read) {
    enum { NAMES = 70 }; /* more than a page */
    struct client_fixture fixture = {.daemon = TEST_DAEMON(.gpus = TEST_NO_GPU)};
    fixture.client = connect_with(OPTIONS(.address = fixture.daemon->unix_url));
    uniqd_client *other = connect_other_user(&fixture);
    put_steps(fixture.client, "open", SMALL, UNIQD_PUBLIC);
    put_steps(fixture.client, "secret", SMALL, UNIQD_PRIVATE);
    char name[256];
    for (int i = NAMES; i--;) {
        snprintf(name, sizeof name, "%02d", i);
        put_steps(other, name, 1, UNIQD_PRIVATE);
    }
    uniqd_listing listing;
    MUST(uniqd_list(other, &listing, &err));
    ck_assert_uint_eq(listing.count, NAMES + 1);
    ck_assert_uint_eq(listing.other_arrays, 1);
    const bool is_first = getuid() < TEST_OTHER_UID;
    for (int i = 0; i < NAMES; i++)
        ck_assert_int_eq(strtol(listing.entries[i + is_first].name, NULL, 10), i);
    ck_assert_str_eq(listing.entries[1].owner, "54321");
    const uniqd_entry *open = &listing.entries[is_first ? 0 : NAMES];
    ck_assert(open->is_public && open->uid == getuid() && open->bytes > SMALL * sizeof(int32_t));

    snprintf(name, sizeof name, "%s/open", open->owner);
    expect_stored_steps(other, name, SMALL, STEP);
    EXPECT(uniqd_remove(other, name, &err), UNIQD_E_DENIED, NULL);
    snprintf(name, sizeof name, "%u/secret", getuid());
    EXPECT(uniqd_lookup(other, name, &(uniqd_named *){0}, &err), UNIQD_E_NOT_FOUND, NULL);
    EXPECT(uniqd_lookup(other, "open", &(uniqd_named *){0}, &err), UNIQD_E_NOT_FOUND, NULL);
    uniqd_listing_free(&listing);
    uniqd_close(other);
    fixture_close(fixture);
}
END_TEST

START_TEST(an_embedded_client_says_that_it_has_none) {
    const struct client_fixture fixture = fixture_open(TRANSPORT_EMBEDDED);
    uniqd_client *client = fixture.client;
    const uniqd_array view = {UNIQD_U8, 1, .named = &(uniqd_reference){.name = "a"}};
    EXPECT(uniqd_put(client, "a", uniqd_view(UNIQD_U8, "x", 1), UNIQD_PRIVATE, &err),
           UNIQD_E_UNAVAILABLE, "embedded");
    EXPECT(uniqd_lookup(client, "a", &(uniqd_named *){0}, &err), UNIQD_E_UNAVAILABLE, "embedded");
    EXPECT(uniqd_list(client, &(uniqd_listing){0}, &err), UNIQD_E_UNAVAILABLE, "embedded");
    EXPECT(uniqd_remove(client, "a", &err), UNIQD_E_UNAVAILABLE, "embedded");
    EXPECT(uniqd_unique_count(client, view, &(uniqd_result){0}, &err), UNIQD_E_UNAVAILABLE,
           "named array");
    EXPECT(uniqd_list_jobs(client, &(uniqd_job_listing){0}, &err), UNIQD_E_UNAVAILABLE, "embedded");
    EXPECT(uniqd_cancel_job(client, 1, &err), UNIQD_E_UNAVAILABLE, "embedded");
    fixture_close(fixture);
}
END_TEST

void add_named_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, an_array_of_any_kind_can_be_put, 0, TEST_TRANSPORTS);
    tcase_add_loop_test(tcase, a_named_array_stands_wherever_an_input_can, 0, 2);
    tcase_add_loop_test(tcase, a_view_outlasts_a_crash_and_follows_only_a_like_replacement, 0,
                        TEST_TRANSPORTS);
    tcase_add_test(tcase, a_name_holds_many_members);
    tcase_add_test(tcase, a_bad_put_leaves_the_old_version);
    tcase_add_test(tcase, a_listing_shows_what_the_user_may_read);
    tcase_add_test(tcase, an_embedded_client_says_that_it_has_none);
}
