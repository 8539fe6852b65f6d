/* Who may use tcp://, and the file that says so. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tests/daemon/cases.h"
#include "tests/daemon/fixture.h"

#define SECRET "0123456789abcdef"

START_TEST(every_request_needs_the_right_token) {
    static const char *const wrong[] = {NULL, "x", "token-of-the-test-use", (TEST_TOKEN "r"),
                                        "Token-of-the-test-user"};
    struct wire wire = wire_open(fixture, TEST_TCP);
    /* Before the connection has shown a right one, and after. */
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < COUNT_OF(wrong); i++) {
            wire.token = wrong[i];
            EXPECT(rpc_hello(&wire), UNIQD_E_DENIED, "token");
            EXPECT(rpc_report(&wire), UNIQD_E_DENIED, "token");
            EXPECT(rpc_allocate(&wire, 1, UNIQD_ON_CPU), UNIQD_E_DENIED, "token");
            EXPECT(rpc_job(&wire, count_job(bytes_at(0, 0, 0)), NO_PAYLOAD), UNIQD_E_DENIED,
                   "token");
            EXPECT(reply_to(&wire, send_cancel(&wire, 1)), UNIQD_E_DENIED, "token");
        }
        wire.token = TEST_TOKEN;
        ck_assert_uint_eq(EXPECT_OK(rpc_report(&wire)).arrays, 0);
    }
    wire.token = TEST_OTHER_TOKEN;
    EXPECT(rpc_hello(&wire), UNIQD_E_DENIED, "another user");
    ck_assert(!test_daemon_logged(fixture, TEST_TOKEN));
    wire_close(&wire);
}
END_TEST

static const struct {
    const char *name, *text;
    mode_t mode;
    const char *complaint; /* NULL if SECRET must then work */
} files[] = {
    {"a uid", "1234 " SECRET "\n", 0600, NULL},
    {"a name", "root " SECRET "\n", 0600, NULL},
    {"no final newline", "1234 " SECRET, 0600, NULL},
    {"CRLF", "# who\r\n\r\n1234 " SECRET "\r\n", 0600, NULL},
    {"a byte-order mark", "\357\273\2771234 " SECRET "\r\n", 0600, NULL},
    {"a byte-order mark and a comment", "\357\273\277# who\n1234 " SECRET "\n", 0600, NULL},
    {"spaces and tabs", "\n  \t1234 \t " SECRET " \t\n \n", 0600, NULL},
    {"a comment after it", "1234 " SECRET " # the laptop\n", 0600, NULL},
    {"a user's second token", "1234 " TEST_TOKEN "\n1234 " SECRET "\n", 0600, NULL},
    {"read-only", "1234 " SECRET "\n", 0400, NULL},
    {"open to the group", "1234 " SECRET "\n", 0640, "600"},
    {"open to all", "1234 " SECRET "\n", 0604, "600"},
    {"CR alone", "1 " TEST_TOKEN " # who\r1234 " SECRET "\r", 0600, "CR alone"},
    {"a short token", "# who\n1234 0123456789abcde\n", 0600, "line 2"},
    {"no user", SECRET "\n", 0600, "line 1"},
    {"an unknown user", "no-such-user " SECRET "\n", 0600, "line 1"},
    {"the token first", SECRET " 1234\n", 0600, "line 1"},
    {"a uid that wraps", "4294967296 " SECRET "\n", 0600, "line 1"},
    {"a third word", "1234 " SECRET " extra\n", 0600, "line 1"},
    {"one token for two users", "1 " SECRET "\n2 " SECRET "\n", 0600, "line 2"},
    {"an unknown user's token", "gone " SECRET "\n2 " SECRET "\n", 0600, "line 2"},
    {"after a bad line", "gone " TEST_TOKEN "\n1234 " SECRET "\n", 0600, NULL},
};

static struct path tokens_path(const struct test_daemon *uniqd) {
    return path_join(uniqd->state_dir.text, "tokens");
}

static void expect_hello(struct test_daemon *uniqd, const char *name, const char *token,
                         uniqd_status status) {
    struct wire wire = wire_open(uniqd, TEST_TCP);
    wire.token = token;
    EXPECT_ROW(name, rpc_hello(&wire), status, "");
    wire_close(&wire);
}

START_TEST(the_file_is_read_as_people_save_it) {
    struct test_daemon *uniqd = test_daemon_prepare((struct test_daemon_options){0});
    test_write_file(tokens_path(uniqd).text, files[_i].text, strlen(files[_i].text));
    ck_assert_int_eq(chmod(tokens_path(uniqd).text, files[_i].mode), 0);
    const char *complaint = files[_i].complaint;
    if (files[_i].mode & (S_IRWXG | S_IRWXO)) {
        expect_refusal_to_start(uniqd, complaint);
        ck_assert_int_eq(uniqd->status, 2);
    } else {
        ck_assert_msg(test_daemon_launch(uniqd), "%s: refused", files[_i].name);
        expect_hello(uniqd, files[_i].name, SECRET, complaint ? UNIQD_E_DENIED : UNIQD_OK);
        ck_assert(!complaint || test_daemon_logged(uniqd, complaint));
    }
    ck_assert_msg(!test_daemon_logged(uniqd, SECRET), "%s: the token is logged", files[_i].name);
    test_daemon_stop(uniqd);
}
END_TEST

START_TEST(a_missing_file_is_made_once_and_kept_private) {
    struct test_daemon *uniqd = test_daemon_prepare((struct test_daemon_options){0});
    const struct path path = tokens_path(uniqd);
    ck_assert_int_eq(unlink(path.text), 0);
    ck_assert(test_daemon_launch(uniqd));
    struct stat facts;
    ck_assert(stat(path.text, &facts) == 0 && (facts.st_mode & ACCESSPERMS) == 0600);
    char *text = test_read_file(path.text, NULL);
    char token[129];
    ck_assert_int_eq(sscanf(text, "%*s %128s", token), 1);
    free(text);
    ck_assert(!test_daemon_logged(uniqd, token));
    expect_hello(uniqd, "the new token", token, UNIQD_OK);
    test_daemon_restart(uniqd);
    expect_hello(uniqd, "the same token after a restart", token, UNIQD_OK);
    test_daemon_stop(uniqd);
}
END_TEST

void add_token_tests(Suite *suite) {
    tcase_add_test(fixture_case(suite, "tokens", fixture_open),
                   every_request_needs_the_right_token);
    TCase *tcase = test_case(suite, "token-file");
    test_add_rows(tcase, the_file_is_read_as_people_save_it, files);
    tcase_add_test(tcase, a_missing_file_is_made_once_and_kept_private);
}
