/* allow_groups, with a directory server that lists nobody and can be slow. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/service/cases.h"
#include "tests/service/directory.h"
#include "tests/service/supervisor.h"

static struct path stall_file, removal_file;

static const char *allowing(unsigned gid) {
    static char config[64];
    snprintf(config, sizeof config, "[access]\nallow_users = 1\nallow_groups = %u\n", gid);
    return config;
}

static void start(const char *config) {
    stall_file = path_join(test_folder().text, "stall");
    removal_file = path_join(test_folder().text, "removal");
    setenv(DIRECTORY_STALL_FILE, stall_file.text, true);
    setenv(DIRECTORY_REMOVAL_FILE, removal_file.text, true);
    supervise(config, (struct test_daemon_options){.program = "tests/uniqd-with-directory"});
    /* The observer is not root, and so sees a total of what others use. */
    write_tokens("1 " TEST_TOKEN "\n54321 " TEST_OTHER_TOKEN "\n");
    launch();
}

static void stall_directory(void) { test_write_file(stall_file.text, "", 0); }

static const struct {
    unsigned gid;
    uniqd_status status;
} verdicts[] = {
    {DIRECTORY_PRIMARY_GID, UNIQD_OK},
    {DIRECTORY_LAST_GID, UNIQD_OK},
    {DIRECTORY_LAST_GID + 1, UNIQD_E_DENIED},
};

START_TEST(only_the_caller_waits_for_its_groups) {
    start(allowing(verdicts[_i].gid));
    stall_directory();
    struct wire wire = wire_open(fixture, TEST_TCP), other = open_as_other_user(),
                closer = open_as_other_user();
    const uint64_t first = send_request(&other, request_of(UNIQD__REQUEST__KIND_HELLO), -1);
    const uint64_t second = send_job(&other, count_job(bytes_at(0, 0, 0)), NO_PAYLOAD);
    send_request(&closer, request_of(UNIQD__REQUEST__KIND_HELLO), -1);
    EVENTUALLY(rpc_report(&wire).others[UNIQD_RESOURCE_JOBS] == 3);
    wire_close(&closer);
    EVENTUALLY(rpc_report(&wire).others[UNIQD_RESOURCE_CONNECTIONS] == 1);

    unlink(stall_file.text);
    EXPECT(reply_to(&other, first), verdicts[_i].status, "");
    EXPECT(reply_to(&other, second), verdicts[_i].status, "");
    EVENTUALLY(rpc_report(&wire).others[UNIQD_RESOURCE_JOBS] == 0);
    wire_close(&other);
    close_and_stop(&wire);
}
END_TEST

START_TEST(a_reload_stalls_no_member_and_ends_what_others_hold) {
    start("");
    struct wire wire = wire_open(fixture, TEST_TCP), other = open_as_other_user();
    const uniqd_array array = new_resident(&other, 1, UNIQD_ON_CPU);
    reload(allowing(DIRECTORY_LAST_GID));
    ck_assert_uint_eq(count_of(&other, array), 0);
    stall_directory();
    reload(allowing(DIRECTORY_PRIMARY_GID));
    ck_assert_uint_eq(count_of(&other, array), 0);
    unlink(stall_file.text);
    reload(allowing(DIRECTORY_LAST_GID + 1));
    wire_expect_close(&other);
    EVENTUALLY(rpc_report(&wire).arrays == 0);
    close_and_stop(&wire);
}
END_TEST

START_TEST(a_stalled_directory_takes_no_worker_from_others) {
    enum { MORE_THAN_WORKERS = 24, TOKEN_SIZE = 32 };
    char tokens[MORE_THAN_WORKERS][TOKEN_SIZE], file[2 * sizeof tokens];
    char *end = stpcpy(file, "1 " TEST_TOKEN "\n");
    for (int i = 0; i < MORE_THAN_WORKERS; i++) {
        snprintf(tokens[i], TOKEN_SIZE, "token-of-member-%d", i);
        end += sprintf(end, "%d %s\n", 54400 + i, tokens[i]);
    }
    start(allowing(DIRECTORY_PRIMARY_GID));
    write_tokens(file);
    reload(allowing(DIRECTORY_PRIMARY_GID));
    stall_directory();
    struct wire wire = wire_open(fixture, TEST_TCP), members[MORE_THAN_WORKERS];
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        members[i] = wire_open(fixture, TEST_TCP);
        members[i].token = tokens[i];
        send_request(&members[i], request_of(UNIQD__REQUEST__KIND_HELLO), -1);
        EVENTUALLY(rpc_report(&wire).others[UNIQD_RESOURCE_JOBS] == i + 1);
    }
    ck_assert_uint_eq(count_of(&wire, new_resident(&wire, 64 * MIB, UNIQD_ON_CPU)), 0);
    unlink(stall_file.text);
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        EXPECT_OK(next_reply(&members[i]));
        wire_close(&members[i]);
    }
    close_and_stop(&wire);
}
END_TEST

/* Gives the id of a request of the other user's, once it waits for the stalled directory. */
static uint64_t begin_waiting(struct wire *observer, struct wire *other) {
    stall_directory();
    const uint64_t id = send_request(other, request_of(UNIQD__REQUEST__KIND_HELLO), -1);
    EVENTUALLY(rpc_report(observer).others[UNIQD_RESOURCE_JOBS] == 1);
    return id;
}

START_TEST(a_reload_that_lets_a_user_in_keeps_its_requests_in_order) {
    start(allowing(DIRECTORY_PRIMARY_GID));
    struct wire wire = wire_open(fixture, TEST_TCP), other = open_as_other_user();
    const uint64_t first = begin_waiting(&wire, &other);
    reload("");
    const uint64_t second = send_request(&other, request_of(UNIQD__REQUEST__KIND_HELLO), -1);
    EXPECT_OK(reply_to(&other, first));
    EXPECT_OK(reply_to(&other, second));
    unlink(stall_file.text);
    wire_close(&other);
    close_and_stop(&wire);
}
END_TEST

START_TEST(a_reload_trusts_no_look_up_that_began_before_it) {
    start(allowing(DIRECTORY_LAST_GID));
    struct wire wire = wire_open(fixture, TEST_TCP), other = open_as_other_user();
    begin_waiting(&wire, &other);
    EVENTUALLY(test_daemon_logged(fixture, DIRECTORY_STALLED));
    test_write_file(removal_file.text, "", 0);
    reload(allowing(DIRECTORY_LAST_GID));
    unlink(stall_file.text);
    wire_expect_close(&other);
    close_and_stop(&wire);
}
END_TEST

void add_group_tests(TCase *tcase) {
    tcase_add_test(tcase, a_stalled_directory_takes_no_worker_from_others);
    tcase_add_test(tcase, a_reload_that_lets_a_user_in_keeps_its_requests_in_order);
    tcase_add_test(tcase, a_reload_trusts_no_look_up_that_began_before_it);
    test_add_rows(tcase, only_the_caller_waits_for_its_groups, verdicts);
    tcase_add_test(tcase, a_reload_stalls_no_member_and_ends_what_others_hold);
}
