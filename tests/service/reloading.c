/* Limits, quotas, access and tokens, as the file sets them and a reload changes them. */
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>

#include "tests/service/cases.h"
#include "tests/service/supervisor.h"

static struct reply allocate_two_mib(struct wire *wire) {
    const struct reply reply = rpc_allocate(wire, 2 * MIB, UNIQD_ON_CPU);
    if (reply.status == UNIQD_OK) EXPECT_OK(rpc_release(wire, reply.handle));
    return reply;
}

START_TEST(limits_change_and_a_bad_file_changes_nothing) {
    START_SUPERVISED("[limits]\nhost_memory = 1M\n", .gpus = TEST_SIMULATED_GPUS);
    struct wire wire = wire_open(fixture, TEST_UNIX);
    EXPECT(allocate_two_mib(&wire), UNIQD_E_LIMIT, "host_memory");
    EXPECT_WORDS(reload("[limits]\nhost_memory = 1G\nbad = 1\n"), "reload failed");
    ck_assert(test_daemon_logged(fixture, "line 3: unknown key"));
    EXPECT_WORDS(reload("[limits]\nhost_memory = 1G\n[daemon]\ngpus = 7\n"), "GPU 0,1; the last");
    EXPECT(allocate_two_mib(&wire), UNIQD_E_LIMIT, "host_memory");

    ck_assert_ptr_null(strstr(reload("[daemon]\ncpu_threads = 3\n"), "failed"));
    ck_assert(test_daemon_logged(fixture, "cpu_threads has changed, which takes a restart"));
    ck_assert(!test_daemon_logged(fixture, "listen has changed"));
    EXPECT_OK(allocate_two_mib(&wire));
    close_and_stop(&wire);
}
END_TEST

START_TEST(the_command_line_outranks_the_file) {
    const char *config = "[limits]\nhost_memory = 1M\n";
    START_SUPERVISED(config, .arguments = {"--limit", "host_memory=1G"});
    struct wire wire = wire_open(fixture, TEST_UNIX);
    EXPECT_OK(allocate_two_mib(&wire));
    reload(config);
    EXPECT_OK(allocate_two_mib(&wire));
    close_and_stop(&wire);
}
END_TEST

START_TEST(a_named_user_has_quotas_of_its_own) {
    START_SUPERVISED("[user 54321]\nuser_host_memory = 4M\n[limits]\nuser_host_memory = 1M\n", 0);
    struct wire wire = wire_open(fixture, TEST_UNIX), other = open_as_other_user();
    EXPECT(allocate_two_mib(&wire), UNIQD_E_LIMIT, "user_host_memory");
    EXPECT_OK(allocate_two_mib(&other));
    reload("[user 54321]\nuser_host_memory = 1M\n");
    EXPECT_OK(allocate_two_mib(&wire));
    EXPECT(allocate_two_mib(&other), UNIQD_E_LIMIT, "user_host_memory");
    wire_close(&other);
    close_and_stop(&wire);
}
END_TEST

START_TEST(a_barred_user_is_told_so_and_loses_what_it_held) {
    START_SUPERVISED("[access]\nallow_users = 1\n", 0);
    struct wire wire = wire_open(fixture, TEST_UNIX), other = open_as_other_user();
    EXPECT_OK(rpc_hello(&wire));
    EXPECT(rpc_hello(&other), UNIQD_E_DENIED, "allow_users");
    reload("[access]\nallow_users = 1, 54321\n");
    new_resident(&other, 1, UNIQD_ON_CPU);
    reload("[access]\nallow_users = 1\n");
    wire_expect_close(&other);
    EVENTUALLY(rpc_report(&wire).arrays == 0);
    close_and_stop(&wire);
}
END_TEST

START_TEST(a_group_lets_its_members_in) {
    const struct passwd *member = getpwnam("daemon");
    if (!member) {
        test_skip("there is no user called daemon");
        return;
    }
    char text[128];
    snprintf(text, sizeof text, "[access]\nallow_groups = %u\n", member->pw_gid);
    supervise(text, (struct test_daemon_options){0});
    write_tokens("daemon " TEST_TOKEN "\n54321 " TEST_OTHER_TOKEN "\n");
    launch();
    struct wire wire = wire_open(fixture, TEST_TCP), other = open_as_other_user();
    EXPECT_OK(rpc_hello(&wire));
    EXPECT(rpc_hello(&other), UNIQD_E_DENIED, "allow_groups");
    wire_close(&other);
    close_and_stop(&wire);
}
END_TEST

/* A connection that is new, since a reload may close the old. */
static uniqd_status hello_as_other_user(void) {
    struct wire other = open_as_other_user();
    const uniqd_status status = rpc_hello(&other).status;
    wire_close(&other);
    return status;
}

static const struct {
    const char *config;
    uniqd_status other_user;
} bad_lines[] = {
    {"[access]\nallow_users = no-such-user\n", UNIQD_E_DENIED},
    {"[access]\nallow_groups = no-such-group\n", UNIQD_E_DENIED},
    {"[access]\nallow_users = no-such-user, 54321\n", UNIQD_OK},
    {"[user no-such-user]\nuser_disk = 1G\n", UNIQD_OK},
    {"[user 1]\nuser_disk = 1,5G\n", UNIQD_OK},
    {"[user 54321]\nuser_disk = 1,5G\n", UNIQD_E_DENIED},
    {"[user 54321]\nuser_dsik = 1G\n", UNIQD_E_DENIED},
    {"[user 54321]\nusr_disk = 1G\n", UNIQD_E_DENIED},
    {"[user 54321]\ndisk = 1G\n", UNIQD_E_DENIED},
    {"[user 54321]\nuser_disk 1G\n", UNIQD_E_DENIED},
};

START_TEST(a_bad_line_about_one_user_stops_nothing_and_lets_nobody_in) {
    EXPECT_WORDS(START_SUPERVISED(bad_lines[_i].config, 0), "bad lines");
    ck_assert(test_daemon_logged(fixture, "line 2"));
    ck_assert_int_eq(hello_as_other_user(), bad_lines[_i].other_user);
    ck_assert_ptr_null(strstr(reload(""), "bad lines"));
    test_daemon_stop(fixture);
}
END_TEST

START_TEST(a_deleted_user_blocks_no_reload_and_a_bad_quota_bars_nobody) {
    START_SUPERVISED("", 0);
    EXPECT_WORDS(reload("[user 54321]\nuser_disk = 1,5G\n"), "reload failed");
    ck_assert_int_eq(hello_as_other_user(), UNIQD_OK);
    EXPECT_WORDS(reload("[access]\nallow_users = no-such-user\n"), "bad lines");
    ck_assert_int_eq(hello_as_other_user(), UNIQD_E_DENIED);
    test_daemon_stop(fixture);
}
END_TEST

static const struct {
    const char *config, *tokens;
    mode_t mode;
    const char *status;
} revocations[] = {
    {"", "1 short\n", 0600, "bad lines"},
    {"", "1 " TEST_TOKEN "\n", 0644, "reload failed"},
    {"no settings", "1 " TEST_TOKEN "\n", 0600, "reload failed"},
};

START_TEST(no_mistake_keeps_a_revoked_token_working) {
    START_SUPERVISED("", 0);
    ck_assert_int_eq(hello_as_other_user(), UNIQD_OK);
    const struct path tokens = path_join(fixture->state_dir.text, "tokens");
    write_tokens(revocations[_i].tokens);
    ck_assert_int_eq(chmod(tokens.text, revocations[_i].mode), 0);
    EXPECT_WORDS(reload(revocations[_i].config), revocations[_i].status);
    ck_assert_int_eq(hello_as_other_user(), UNIQD_E_DENIED);

    write_tokens("54321 " TEST_OTHER_TOKEN "\n");
    ck_assert_int_eq(chmod(tokens.text, 0600), 0);
    ck_assert_ptr_null(strstr(reload(""), "see the log"));
    ck_assert_int_eq(hello_as_other_user(), UNIQD_OK);
    test_daemon_stop(fixture);
}
END_TEST

START_TEST(a_revoked_token_loses_what_it_held_and_no_other_does) {
    START_SUPERVISED("", 0);
    write_tokens("54321 " TEST_OTHER_TOKEN "\n54321 " TEST_TOKEN "\n");
    reload("");
    struct wire revoked = open_as_other_user(), kept = wire_open(fixture, TEST_TCP);
    new_resident(&revoked, MIB, UNIQD_ON_CPU);
    const uniqd_array array = new_resident(&kept, 2 * MIB, UNIQD_ON_CPU);
    const struct path tokens = path_join(fixture->state_dir.text, "tokens");
    ck_assert_int_eq(chmod(tokens.text, 0644), 0);
    EXPECT_WORDS(reload(""), "reload failed");
    EXPECT(rpc_hello(&revoked), UNIQD_E_DENIED, "token");

    ck_assert_int_eq(chmod(tokens.text, 0600), 0);
    write_tokens("54321 " TEST_TOKEN "\n");
    reload("");
    wire_expect_close(&revoked);
    EVENTUALLY(rpc_report(&kept).memory_used == array.length);
    close_and_stop(&kept);
}
END_TEST

START_TEST(the_last_token_can_be_revoked) {
    START_SUPERVISED("", 0);
    struct wire other = open_as_other_user();
    EXPECT_OK(rpc_hello(&other));
    write_tokens("# 54321 " TEST_OTHER_TOKEN "\n");
    reload("");
    ck_assert_int_eq(hello_as_other_user(), UNIQD_E_DENIED);
    ck_assert(test_daemon_logged(fixture, "holds no token"));
    wire_close(&other);

    test_daemon_restart(fixture);
    await_notice("READY=1");
    write_tokens("54321 " TEST_OTHER_TOKEN "\n");
    reload("");
    other = open_as_other_user();
    EXPECT_OK(rpc_hello(&other));
    close_and_stop(&other);
}
END_TEST

void add_reloading_tests(TCase *tcase) {
    tcase_add_test(tcase, limits_change_and_a_bad_file_changes_nothing);
    tcase_add_test(tcase, the_command_line_outranks_the_file);
    tcase_add_test(tcase, a_named_user_has_quotas_of_its_own);
    tcase_add_test(tcase, a_barred_user_is_told_so_and_loses_what_it_held);
    tcase_add_test(tcase, a_group_lets_its_members_in);
    test_add_rows(tcase, a_bad_line_about_one_user_stops_nothing_and_lets_nobody_in, bad_lines);
    tcase_add_test(tcase, a_deleted_user_blocks_no_reload_and_a_bad_quota_bars_nobody);
    test_add_rows(tcase, no_mistake_keeps_a_revoked_token_working, revocations);
    tcase_add_test(tcase, a_revoked_token_loses_what_it_held_and_no_other_does);
    tcase_add_test(tcase, the_last_token_can_be_revoked);
}
