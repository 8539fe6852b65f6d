/* The form of the log's lines, and its rate limit. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "daemon/util/log.h"
#include "tests/service/cases.h"
#include "tests/service/supervisor.h"

static struct path capture_log(void) {
    const struct path path = path_join(test_folder().text, "captured");
    ck_assert(freopen(path.text, "w", stderr));
    setvbuf(stderr, NULL, _IONBF, 0);
    return path;
}

START_TEST(only_the_journal_gets_priorities_and_text_is_escaped) {
    const struct path path = capture_log();
    setenv("JOURNAL_STREAM", "1:1", true);
    log_warning("plain");
    struct stat file;
    char stream[48];
    ck_assert_int_eq(stat(path.text, &file), 0);
    snprintf(stream, sizeof stream, "%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
    setenv("JOURNAL_STREAM", stream, true);
    log_error("name %s", "a\n<0>b\x9b");
    char *log = test_read_file(path.text, NULL);
    ck_assert_str_eq(log, "uniqd: plain\n<3>name a\\x0a<0>b\\x9b\n");
    free(log);
}
END_TEST

START_TEST(a_flood_is_counted_and_hides_nothing_else) {
    const struct path path = capture_log();
    for (int i = 1; i <= 100; i++) log_line("flood %d", i);
    log_line("news");
    log_flush();
    char *log = test_read_file(path.text, NULL);
    EXPECT_WORDS(log, "flood 20\nuniqd: news\nuniqd: left out 80 lines of the form \"flood %d\"\n");
    free(log);
}
END_TEST

void add_logging_tests(TCase *tcase) {
    tcase_add_test(tcase, only_the_journal_gets_priorities_and_text_is_escaped);
    tcase_add_test(tcase, a_flood_is_counted_and_hides_nothing_else);
}
