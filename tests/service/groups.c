/* allow_groups, with a directory server that lists nobody and can be slow. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/service/directory.h"
#include "tests/service/supervisor.h"

static struct path stall_file;

static const char *allowing(unsigned gid) {
    static char config[64];
    snprintf(config, sizeof config, "[access]\nallow_users = 1\nallow_groups = %u\n", gid);
    return config;
}

static void start(const char *config) {
    stall_file = path_join(test_folder().text, "stall");
    setenv(DIRECTORY_STALL_FILE, stall_file.text, true);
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
    struct wire wire = wire_open(scene, TEST_TCP), other = open_as_other_user(),
                leaver = open_as_other_user();
    const uint64_t first = send_request(&other, request_of(UNIQD__REQUEST__KIND_HELLO), -1);
    const uint64_t second = send_job(&other, count_job(bytes_at(0, 0, 0)), NO_PAYLOAD);
    send_request(&leaver, request_of(UNIQD__REQUEST__KIND_HELLO), -1);
    EVENTUALLY(ask_report(&wire).others[UNIQD_RESOURCE_JOBS] == 3);
    wire_close(&leaver);
    EVENTUALLY(ask_report(&wire).others[UNIQD_RESOURCE_CONNECTIONS] == 1);

    unlink(stall_file.text);
    EXPECT(reply_to(&other, first), verdicts[_i].status, "");
    EXPECT(reply_to(&other, second), verdicts[_i].status, "");
    EVENTUALLY(ask_report(&wire).others[UNIQD_RESOURCE_JOBS] == 0);
    wire_close(&other);
    close_card(&wire);
}
END_TEST

START_TEST(a_reload_stalls_no_member_and_ends_what_others_hold) {
    start("");
    struct wire wire = wire_open(scene, TEST_TCP), other = open_as_other_user();
    const uniqd_array array = new_resident(&other, 1, UNIQD_ON_CPU);
    reload(allowing(DIRECTORY_LAST_GID));
    ck_assert_uint_eq(count_of(&other, array), 0);
    stall_directory();
    reload(allowing(DIRECTORY_PRIMARY_GID));
    ck_assert_uint_eq(count_of(&other, array), 0);
    unlink(stall_file.text);
    reload(allowing(DIRECTORY_LAST_GID + 1));
    wire_expect_close(&other);
    EVENTUALLY(ask_report(&wire).arrays == 0);
    close_card(&wire);
}
END_TEST

void add_group_tests(TCase *tcase) {
    test_add_rows(tcase, only_the_caller_waits_for_its_groups, verdicts);
    tcase_add_test(tcase, a_reload_stalls_no_member_and_ends_what_others_hold);
}
