/* Both sides of those limits in docs/limits.md whose edge no other test has. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/daemon/wire.h"
#include "tests/faults/cases.h"
#include "tests/faults/common.h"

/* The text lasts until the next call. */
static const char *repeated(const char *start, const char *text_unit, size_t times,
                            const char *end) {
    static char text[16 * KIB];
    char *at = stpcpy(text, start);
    for (size_t i = 0; i < times; i++) at = stpcpy(at, text_unit);
    stpcpy(at, end);
    return text;
}

static uniqd_status put_member(uniqd_client *client, uniqd_member member) {
    member.array = UNIQD_VIEW(&(int32_t){1}, 1);
    return uniqd_put_members(client, "a", &member, 1, UNIQD_PRIVATE, &err);
}

static uniqd_status try_member_name(uniqd_client *client, size_t bytes) {
    return put_member(client, (uniqd_member){.name = repeated("", "m", bytes, "")});
}

static uniqd_status try_note(uniqd_client *client, size_t bytes) {
    return put_member(client, (uniqd_member){.note = repeated("", "n", bytes, "")});
}

static uniqd_status try_axes(uniqd_client *client, size_t rank) {
    uint64_t shape[UNIQD_MAX_RANK + 1];
    for (size_t i = 0; i < rank; i++) shape[i] = 1;
    return put_member(client, (uniqd_member){.shape = shape, .rank = (uint32_t)rank});
}

static uniqd_status try_user_name(uniqd_client *client, size_t bytes) {
    const uniqd_status status = uniqd_remove(client, repeated("", "u", bytes, "/a"), &err);
    return status == UNIQD_E_NOT_FOUND ? UNIQD_OK : status;
}

static const struct {
    uniqd_status (*try)(uniqd_client *client, size_t amount);
    size_t most;
} requests[] = {{try_member_name, 255}, {try_note, 1024}, {try_axes, 64}, {try_user_name, 63}};

START_TEST(a_request_stops_at_its_limit) {
    const struct client_fixture fixture = fixture_open(TEST_UNIX);
    char words[32];
    snprintf(words, sizeof words, " %zu", requests[_i].most);
    MUST(requests[_i].try(fixture.client, requests[_i].most));
    EXPECT(requests[_i].try(fixture.client, requests[_i].most + 1), UNIQD_E_LIMIT, words);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_sort_with_indices_stops_before_2_to_the_32) {
    if (!test_setting("UNIQD_TEST_LARGE", 0)) {
        test_skip("it reads 2^32 elements first; set UNIQD_TEST_LARGE=1");
        return;
    }
    const struct client_fixture fixture = fixture_open(TRANSPORT_EMBEDDED);
    const uniqd_job job =
        UNIQD_JOB(.operation = UNIQD_OP_DISTINCT, .equality = UNIQD_NANS_UNEQUAL,
                  .input = uniqd_strided(UNIQD_VIEW(&(float){NAN}, 1), UINT64_C(1) << 32, 0),
                  .indices = UNIQD_VIEW(&(uint64_t){0}, 1));
    EXPECT(uniqd_run(fixture.client, &job, &(uniqd_result){0}, &err), UNIQD_E_LIMIT, "2^32 - 1");
    fixture_close(fixture);
}
END_TEST

/* Each level leaves eight values waiting. */
START_TEST(an_expression_stops_at_512_values_at_once) {
    const struct client_fixture fixture = fixture_open(TRANSPORT_EMBEDDED);
    for (size_t levels = 63; levels <= 64; levels++) {
        char text[UNIQD_MAX_TEXT];
        char *end =
            stpcpy(text, repeated("", "x||x&&x+x<x+x|x+x^x+x&x+x<<x*x+x*x*max(x+x,", levels, "x"));
        stpcpy(end, repeated("", ")", levels, ""));
        const uniqd_status status = uniqd_count_if(fixture.client, UNIQD_VIEW(&(int32_t){1}, 1),
                                                   uniqd_where(text), &(uniqd_result){0}, &err);
        if (levels == 63) MUST(status);
        else EXPECT(status, UNIQD_E_LIMIT, "512 values");
    }
    fixture_close(fixture);
}
END_TEST

START_TEST(the_cap_on_connections_binds_all_users) {
    enum { TOLD = 16 };
    struct test_daemon *daemon =
        TEST_DAEMON(.arguments = {"--limit=connections=2", "--limit=user_connections=2"});
    const uniqd_options other = OPTIONS(.address = daemon->tcp_url, .token = TEST_OTHER_TOKEN);
    uniqd_client *first = connect_with(OPTIONS(.address = daemon->ipc_url)), *refused;
    uniqd_client *second = connect_with(OPTIONS(.address = daemon->unix_url));
    int told[TOLD];
    for (unsigned i = 0; i < TOLD; i++) told[i] = wire_connect(daemon, TEST_UNIX);
    struct wire untold = wire_open(daemon, TEST_UNIX);
    wire_expect_close(&untold);
    for (unsigned i = 0; i < TOLD; i++) ck_assert(!is_readable(told[i], 0));
    EXPECT(uniqd_connect(&other, &refused, &err), UNIQD_E_LIMIT, "(connections)");
    uniqd_close(first);
    uniqd_close(second);
    test_daemon_stop(daemon);
}
END_TEST

START_TEST(the_cap_on_jobs_binds_all_users) {
    const struct client_fixture fixture = fixture_with(
        TEST_TCP, (struct test_daemon_options){
                      .gpus = TEST_SIMULATED_GPUS,
                      .arguments = {"--limit=jobs=1", "--limit=user_jobs=1", "--slice-bytes=4096"},
                      .environment = {"UNIQD_SIMULATED_DELAY_US=2000"}});
    uniqd_client *other = connect_with(
        OPTIONS(.address = fixture.daemon->tcp_url, .token = TEST_OTHER_TOKEN, .on = UNIQD_ON_CPU));
    uniqd_array zeros;
    MUST(uniqd_alloc_resident(fixture.client, UNIQD_U8, GIB, UNIQD_ON_GPU, &zeros, &err));
    submit(fixture.client, UNIQD_JOB(.operation = UNIQD_OP_FIND, .input = zeros));
    EVENTUALLY(report_of(other).jobs_active == 1);
    EXPECT(uniqd_unique_count(other, UNIQD_VIEW(&(int32_t){1}, 1), &(uniqd_result){0}, &err),
           UNIQD_E_LIMIT, "(jobs)");
    uniqd_close(other);
    fixture_close(fixture);
}
END_TEST

START_TEST(one_endpoint_can_take_all_connections) {
    enum { MOST = 4200 };
    if (!have_descriptors(3 * MOST)) return;
    struct test_daemon *daemon =
        TEST_DAEMON(.no_tcp = true, .arguments = {"--limit=user_connections=100%"});
    for (unsigned i = 0; i < MOST; i++) {
        const struct wire wire = wire_open(daemon, _i);
        free(wire.frame); /* it stays open */
    }
    uniqd_client *observer = connect_with(OPTIONS(.address = test_daemon_url(daemon, _i)));
    EVENTUALLY(report_of(observer).connections == MOST + 1);
    uniqd_close(observer);
    test_daemon_stop(daemon);
}
END_TEST

/* A setting is its start, then text_unit so many times, or if that is NULL the number itself. */
static const struct {
    const char *start, *text_unit;
    size_t most;
} settings[] = {
    {"[daemon]\n", "listen = tcp://127.0.0.1:0\n", 8},
    {"[daemon]\ngpus =", " 0", 16},
    {"[daemon]\ncpu_threads = ", NULL, 1024},
    {"[daemon]\ndrain_seconds = ", NULL, 3600},
};

static const char *setting_text(int row, size_t amount) {
    if (settings[row].text_unit)
        return repeated(settings[row].start, settings[row].text_unit, amount, "\n");
    char number[32];
    snprintf(number, sizeof number, "%zu", amount);
    return repeated(settings[row].start, number, 1, "\n");
}

/* Gives the exit status. */
static int check_config(const char *text, const char *words) {
    const struct path config = path_join(test_folder().text, "uniqd.conf");
    test_write_file(config.text, text, strlen(text));
    struct test_daemon *daemon = test_daemon_prepare((struct test_daemon_options){
        .no_tcp = true, .arguments = {"--config", config.text, "--check-config"}});
    ck_assert(!test_daemon_launch(daemon));
    ck_assert_msg(test_daemon_logged(daemon, words), "it does not say \"%s\"", words);
    const int status = daemon->status;
    test_daemon_stop(daemon);
    return status;
}

START_TEST(a_setting_stops_at_its_limit) {
    char words[32];
    snprintf(words, sizeof words, " %zu", settings[_i].most);
    ck_assert_int_eq(check_config(setting_text(_i, settings[_i].most), "is valid"), 0);
    ck_assert_int_eq(check_config(setting_text(_i, settings[_i].most + 1), words), 2);
}
END_TEST

START_TEST(a_message_stops_at_48_kib) {
    struct test_daemon *daemon = TEST_DAEMON(.no_tcp = true);
    struct wire wire = wire_open(daemon, TEST_UNIX);
    for (uint32_t announced = 48 * KIB; announced <= 48 * KIB + 1; announced++) {
        wire_send(&wire, &announced, sizeof announced, -1);
        const char *words = announced > 48 * KIB ? "the limit is 49152" : "truncated";
        const size_t size = wire_receive(&wire);
        ck_assert_ptr_nonnull(memmem(wire.frame, size, words, strlen(words)));
    }
    wire_close(&wire);
    test_daemon_stop(daemon);
}
END_TEST

START_TEST(a_line_of_settings_stops_at_8190_bytes) {
    ck_assert_int_eq(check_config(repeated("", "#", 8190, "\n"), "is valid"), 0);
    ck_assert_int_eq(check_config(repeated("", "#", 8191, "\n"), "8190"), 2);
}
END_TEST

START_TEST(a_token_stops_at_128_characters) {
    for (size_t length = 128; length <= 129; length++) {
        struct test_daemon *daemon = test_daemon_prepare((struct test_daemon_options){0});
        const char *line = repeated("1234 ", "t", length, "\n");
        test_write_file(path_join(daemon->state_dir.text, "tokens").text, line, strlen(line));
        ck_assert(test_daemon_launch(daemon));
        ck_assert_int_eq(test_daemon_logged(daemon, "line 1"), length > 128);
        test_daemon_stop(daemon);
    }
}
END_TEST

void add_limit_tests(Suite *suite) {
    TCase *tcase = test_case(suite, "limits");
    test_add_rows(tcase, a_request_stops_at_its_limit, requests);
    tcase_add_test(tcase, a_sort_with_indices_stops_before_2_to_the_32);
    tcase_add_test(tcase, an_expression_stops_at_512_values_at_once);
    tcase_add_test(tcase, the_cap_on_connections_binds_all_users);
    tcase_add_test(tcase, the_cap_on_jobs_binds_all_users);
    tcase_add_loop_test(tcase, one_endpoint_can_take_all_connections, TEST_UNIX, TEST_IPC + 1);
    test_add_rows(tcase, a_setting_stops_at_its_limit, settings);
    tcase_add_test(tcase, a_line_of_settings_stops_at_8190_bytes);
    tcase_add_test(tcase, a_message_stops_at_48_kib);
    tcase_add_test(tcase, a_token_stops_at_128_characters);
}
