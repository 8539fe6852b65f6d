/* Zips with text and missing values: describing, cutting, moving and storing them. */
#include <pthread.h>
#include <stdlib.h>

#include "tests/client/cases.h"
#include "tests/client/named.h"
#include "tests/client/table.h"

static uniqd_result result;

/* For a payload, for scratch, and for chunks of offsets and bytes. */
static const uint64_t lengths[] = {SMALL, 50001, CHUNKS + 1};

/* Describing */

START_TEST(a_zip_gives_back_its_columns) {
    const uniqd_array table = table_new(20);
    ck_assert_uint_eq(uniqd_column_count(table), TABLE_COLUMNS);
    const uniqd_column city = uniqd_column_at(table, CITY), day = uniqd_column_at(table, DAY);
    ck_assert(city.offsets.length == 21 && city.missing.type == UNIQD_BOOL);
    ck_assert(day.values.type == UNIQD_TIME && !day.offsets.type && !day.missing.type);
    ck_assert(!uniqd_column_at(table, TABLE_COLUMNS).values.type);
    ck_assert_uint_eq(uniqd_column_count(day.values), 1);
    ck_assert_ptr_eq(uniqd_column_at(day.values, 0).values.data, day.values.data);

    const uniqd_array part = uniqd_subarray(uniqd_subarray(table, 3, 99), 5, 9);
    ck_assert_ptr_eq(uniqd_column_at(part, CITY).offsets.data, (int64_t *)city.offsets.data + 8);
    ck_assert_uint_eq(uniqd_column_at(part, CITY).offsets.length, 10);
    ck_assert_uint_eq(uniqd_column_at(part, PRICE).missing.length, 2);
    ck_assert_uint_eq(uniqd_column_at(uniqd_subarray(part, 1, 8), PRICE).missing.length, 0);
    table_free(table);
}
END_TEST

#define ANY(type, count)                                                                           \
    { UNIQD_##type, .length = (count) }

static const struct {
    uniqd_column column;
    const char *words;
} mistakes[] = {
    {{.offsets = ANY(I32, 10)}, "column 1 has no values"},
    {{.values = ANY(I32, 8)}, "column 1 has 8 elements"},
    {{.values = ANY(U8, 3), .offsets = ANY(I32, 9)}, "column 1's offsets has 9 offsets"},
    {{.values = ANY(I8, 3), .offsets = ANY(I32, 10)}, "the bytes of text are u8"},
    {{.values = ANY(I8, 9), .missing = ANY(BITS, 1)}, "column 1's missing has 1 bytes"},
    {{.values = ANY(I8, 9), .missing = ANY(U8, 9)}, "a mask of bool, or bits"},
    {{"first", .values = ANY(I8, 9)}, "the same name"},
};

START_TEST(a_mistake_names_the_column) {
    const uniqd_column columns[] = {{"first", .values = ANY(F32, 9)}, mistakes[_i].column};
    uniqd_array zip;
    EXPECT(uniqd_zip_columns(columns, 2, 9, &zip, &err), UNIQD_E_INVALID, mistakes[_i].words);
}
END_TEST

/* Moving */

START_TEST(a_table_and_its_parts_are_uploaded_and_fetched) {
    const struct client_fixture fixture = open_machine(_i % MACHINES);
    uniqd_client *client = fixture.client;
    const uint64_t length = lengths[_i / MACHINES];
    const uniqd_array table = table_new(length);
    uniqd_array resident, part;
    MUST(uniqd_upload(client, table, UNIQD_ON_AUTO, &resident, &err));
    expect_rows(client, resident, 0, length);
    expect_rows(client, uniqd_subarray(resident, length - 3, 9), length - 3, 3);
    expect_rows(client, uniqd_subarray(resident, length, 9), length, 0);
    MUST(uniqd_upload(client, uniqd_subarray(table, 13, 100), UNIQD_ON_AUTO, &part, &err));
    ck_assert_uint_lt(uniqd_column_at(part, CITY).values.length, 1000);
    expect_rows(client, part, 13, 100);

    MUST(uniqd_free(client, part, &err));
    EXPECT(uniqd_free(client, table, &err), UNIQD_E_INVALID, "did not allocate");
    table_free(table);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_copy_of_text_is_submitted_and_needs_room) {
    const struct client_fixture fixture = fixture_open(TEST_UNIX);
    const uniqd_array table = table_new(SMALL), longer = uniqd_subarray(table, 2, 3);
    uniqd_array to;
    MUST(uniqd_alloc_resident_like(fixture.client, uniqd_subarray(table, 0, 3), UNIQD_ON_AUTO, &to,
                                   &err));
    EXPECT(uniqd_copy(fixture.client, longer, to, &err), UNIQD_E_INVALID,
           "room for 14 bytes, but the text has 32");
    submit(fixture.client, UNIQD_JOB(.operation = UNIQD_OP_COPY,
                                     .input = uniqd_subarray(table, 5, 3), .output = to));
    const uniqd_completion done = collect(fixture.client);
    ck_assert(done.status == UNIQD_OK && done.result.count == 3);
    expect_rows(fixture.client, to, 5, 3);
    table_free(table);
    fixture_close(fixture);
}
END_TEST

START_TEST(jobs_take_a_table_of_any_kind_and_its_parts) {
    const struct client_fixture fixture = open_machine(_i % MACHINES);
    uniqd_client *client = fixture.client;
    const uint64_t length = lengths[_i / MACHINES];
    uniqd_array kinds[4] = {table_new(length)};
    MUST(uniqd_alloc_shared_like(client, kinds[0], &kinds[1], &err));
    MUST(uniqd_copy(client, kinds[0], kinds[1], &err));
    MUST(uniqd_upload(client, kinds[0], UNIQD_ON_AUTO, &kinds[2], &err));
    if (fixture.daemon) MUST(uniqd_put(client, "a", kinds[0], UNIQD_PRIVATE, &err));
    uniqd_named *named = fixture.daemon ? look_up(client, "a") : NULL;
    if (named) kinds[3] = named->members->array;
    for (size_t i = 0; i < COUNT_OF(kinds) && kinds[i].type; i++) {
        if (!i || length < LARGE) expect_answers(client, kinds[i], 0);
        expect_answers(client, uniqd_subarray(kinds[i], length - 203, 200), length - 203);
    }
    uniqd_named_free(named);
    table_free(kinds[0]);
    fixture_close(fixture);
}
END_TEST

static const struct {
    uint64_t index;
    int64_t offset;
} bad_offsets[] = {{0, -1}, {0, 1 << 20}, {40, 2}, {40, INT64_MAX}, {40, -1}, {SMALL, 1 << 20}};

START_TEST(bad_offsets_are_refused) {
    const struct client_fixture fixture = fixture_open(TEST_UNIX);
    uniqd_client *client = fixture.client;
    const uniqd_array table = table_new(SMALL);
    uniqd_array shared, resident;
    MUST(uniqd_alloc_shared_like(client, table, &shared, &err));
    MUST(uniqd_copy(client, table, shared, &err));
    int64_t *offsets = uniqd_column_at(shared, CITY).offsets.data;
    offsets[bad_offsets[_i].index] = bad_offsets[_i].offset;
    EXPECT(uniqd_upload(client, shared, UNIQD_ON_AUTO, &resident, &err), UNIQD_E_INVALID, "offset");
    EXPECT(uniqd_put(client, "a", shared, UNIQD_PRIVATE, &err), UNIQD_E_INVALID, "offset");
    EXPECT(uniqd_distinct_count(client, shared, &result, &err), UNIQD_E_INVALID, "offsets");
    ck_assert_uint_eq(report_of(client).arrays, 1);
    table_free(table);
    fixture_close(fixture);
}
END_TEST

/* Storing */

static const uniqd_time_unit units[TABLE_COLUMNS] = {[DAY] = {UNIQD_HOURS, 6, true}};

static void expect_stored_table(uniqd_client *client, const char *name, uint64_t length) {
    uniqd_named *named = look_up(client, name);
    const uniqd_member *member = uniqd_named_member(named, "table");
    const uniqd_time_unit unit = member->units[DAY];
    ck_assert(unit.base == UNIQD_HOURS && unit.multiple == 6 && unit.has_zone);
    ck_assert_int_eq(uniqd_column_at(member->array, CITY).offsets.type, UNIQD_I32);
    expect_rows(client, member->array, 0, length);
    expect_rows(client, uniqd_subarray(member->array, length / 2, 1), length / 2, MIN(length, 1));
    MUST(uniqd_count_if(client, uniqd_column_at(member->array, PRICE).values,
                        uniqd_where("x >= 10"), &result, &err));
    ck_assert_uint_eq(result.count, length - MIN(length, 10));
    uniqd_named_free(named);
}

START_TEST(a_table_is_stored_and_outlasts_a_restart) {
    const struct client_fixture fixture = open_machine(_i % 2 ? TEST_TCP : MACHINES - 1);
    uniqd_client *client = fixture.client;
    const uint64_t length = _i / 2 ? lengths[_i / 2 - 1] : 0;
    const uniqd_array table = table_new(length);
    uniqd_member members[] = {{"before", .array = UNIQD_VIEW((int32_t[]){1}, 1)},
                              {"table", table, .units = units}};
    MUST(uniqd_put_members(client, "a", members, 2, UNIQD_PRIVATE, &err));
    test_daemon_restart(fixture.daemon);
    expect_stored_table(client, "a", length);
    uniqd_named *named = look_up(client, "a");
    MUST(uniqd_put_members(client, "b", named->members, 2, UNIQD_PRIVATE, &err));
    expect_stored_table(client, "b", length);
    uniqd_named_free(named);
    table_free(table);
    fixture_close(fixture);
}
END_TEST

static uniqd_writer *begin_table(uniqd_client *client, const uniqd_array *table, uint64_t length) {
    uniqd_writer *writer;
    const uniqd_member member = {"table", uniqd_subarray(*table, 0, length), &table->length, 1,
                                 .units = units};
    MUST(uniqd_put_begin(client, "a", UNIQD_PRIVATE, 0, &writer, &err));
    MUST(uniqd_put_member(writer, &member, &err));
    return writer;
}

START_TEST(a_table_is_put_in_parts) {
    const struct client_fixture fixture = fixture_open(_i);
    uniqd_client *client = fixture.client;
    const uniqd_array table = table_new(SMALL);
    uniqd_array resident;
    MUST(uniqd_upload(client, table, UNIQD_ON_AUTO, &resident, &err));
    uniqd_writer *writer = begin_table(client, &table, 0);
    for (uint64_t first = 0, step = 1; first < SMALL; first += step, step *= 3)
        MUST(uniqd_put_more(writer, uniqd_subarray(first % 2 ? table : resident, first, step),
                            &err));
    MUST(uniqd_put_commit(writer, &err));

    EXPECT(uniqd_put_commit(begin_table(client, &table, 1), &err), UNIQD_E_INVALID, "lacks 999");
    const uniqd_array wrong[] = {table, uniqd_column_at(table, DAY).values, table};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        writer = begin_table(client, &table, i == 2 ? SMALL : 1);
        EXPECT(uniqd_put_more(writer, wrong[i], &err), UNIQD_E_INVALID,
               i == 1 ? "same fields" : "more than its shape");
        uniqd_put_abandon(writer);
    }
    expect_stored_table(client, "a", SMALL);
    table_free(table);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_unit_is_checked_and_is_part_of_the_form) {
    const struct client_fixture fixture = fixture_open(TEST_UNIX);
    uniqd_time_unit unit = {UNIQD_SECONDS, .has_zone = true};
    const uniqd_member member = {.array = uniqd_view(UNIQD_DURATION, (int64_t[]){5}, 1),
                                 .units = &unit};
    EXPECT(uniqd_put_members(fixture.client, "a", &member, 1, UNIQD_PRIVATE, &err), UNIQD_E_INVALID,
           "duration with a zone");
    unit.has_zone = false;
    MUST(uniqd_put_members(fixture.client, "a", &member, 1, UNIQD_PRIVATE, &err));
    uniqd_named *named = look_up(fixture.client, "a");
    ck_assert_str_eq(uniqd_time_base_name(named->members->units->base), "s");
    ck_assert_uint_eq(named->members->units->multiple, 1);
    unit.base = UNIQD_DAYS;
    MUST(uniqd_put_members(fixture.client, "a", &member, 1, UNIQD_PRIVATE, &err));
    EXPECT(uniqd_unique_count(fixture.client, named->members->array, &result, &err),
           UNIQD_E_CHANGED, NULL);
    uniqd_named_free(named);
    fixture_close(fixture);
}
END_TEST

struct asker {
    pthread_t thread;
    uniqd_client *client;
    uniqd_array part;
    unsigned first, rounds;
};

static void *keep_asking(void *context) {
    const struct asker *asker = context;
    for (unsigned i = 0; i < asker->rounds; i++)
        expect_answers(asker->client, asker->part, asker->first);
    return NULL;
}

/* Their scratch is of equal sizes, so a block that one frees is the next that another takes. */
START_TEST(text_jobs_at_once_keep_to_their_own_scratch) {
    enum { ASKERS = 4, ROWS = 50000, APART = 8 };
    const struct client_fixture fixture =
        fixture_with(TEST_UNIX, (struct test_daemon_options){.gpus = _i});
    if (fixture_skips_without_gpu(fixture, _i)) return;
    const uniqd_array table = table_new(ROWS + ASKERS * APART);
    struct asker askers[ASKERS];
    for (unsigned i = 0; i < ASKERS; i++) {
        const unsigned first = i * APART;
        askers[i] =
            (struct asker){.client = connect_with(
                               OPTIONS(.address = fixture.daemon->unix_url, .on = fixture.place)),
                           .part = uniqd_subarray(table, first, ROWS),
                           .first = first,
                           .rounds = _i == TEST_REAL_GPUS ? 200 : 2};
        ck_assert_int_eq(pthread_create(&askers[i].thread, NULL, keep_asking, &askers[i]), 0);
    }
    for (unsigned i = 0; i < ASKERS; i++) {
        pthread_join(askers[i].thread, NULL);
        uniqd_close(askers[i].client);
    }
    table_free(table);
    fixture_close(fixture);
}
END_TEST

void add_column_tests(TCase *tcase, TCase *real) {
    tcase_add_loop_test(tcase, text_jobs_at_once_keep_to_their_own_scratch, TEST_SIMULATED_GPUS,
                        TEST_SIMULATED_GPUS + 1);
    tcase_add_loop_test(real, text_jobs_at_once_keep_to_their_own_scratch, TEST_REAL_GPUS,
                        TEST_REAL_GPUS + 1);
    tcase_add_test(tcase, a_zip_gives_back_its_columns);
    test_add_rows(tcase, a_mistake_names_the_column, mistakes);
    tcase_add_loop_test(tcase, a_table_and_its_parts_are_uploaded_and_fetched, 0,
                        COUNT_OF(lengths) * MACHINES);
    tcase_add_test(tcase, a_copy_of_text_is_submitted_and_needs_room);
    tcase_add_loop_test(tcase, jobs_take_a_table_of_any_kind_and_its_parts, 0,
                        COUNT_OF(lengths) * MACHINES);
    test_add_rows(tcase, bad_offsets_are_refused, bad_offsets);
    tcase_add_loop_test(tcase, a_table_is_stored_and_outlasts_a_restart, 0,
                        2 * (1 + COUNT_OF(lengths)));
    tcase_add_loop_test(tcase, a_table_is_put_in_parts, 0, TEST_TRANSPORTS);
    tcase_add_test(tcase, a_unit_is_checked_and_is_part_of_the_form);
}
