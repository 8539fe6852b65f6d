/* What --check-config makes of a file. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "daemon/config/limits.h"
#include "tests/service/cases.h"
#include "tests/service/supervisor.h"

struct check_result {
    int status;
    char text[1024];
};

static struct check_result check(const char *config, size_t size) {
    const struct path folder = test_folder(), program = test_build_path("bin/uniqd");
    const struct path file = path_join(folder.text, "uniqd.conf");
    const struct path said = path_join(folder.text, "said");
    if (config) test_write_file(file.text, config, size);
    const pid_t child = fork();
    if (child == 0) {
        if (freopen(said.text, "w", stdout) && dup2(STDOUT_FILENO, STDERR_FILENO) >= 0)
            execl(program.text, "uniqd", "--check-config", "--config", file.text, NULL);
        _exit(127);
    }
    int status;
    ck_assert(waitpid(child, &status, 0) == child && WIFEXITED(status));
    struct check_result result = {.status = WEXITSTATUS(status)};
    char *text = test_read_file(said.text, NULL);
    snprintf(result.text, sizeof result.text, "%s", text);
    free(text);
    return result;
}

static void expect_check(const char *config, size_t size, const char *words) {
    const struct check_result result = check(config, size);
    EXPECT_WORDS(result.text, words);
    ck_assert_int_eq(result.status, strcmp(words, "is valid") == 0 ? 0 : 2);
}

static const struct {
    const char *config, *words;
} files[] = {
    {"", "is valid"},
    {"\xef\xbb\xbf[daemon]\r\ngpus = 0, 1 # two\r\n  cpu_threads=2 ; few", "is valid"},
    {"[access]\nallow_users = root 1234\nallow_groups = 0\n[user 7]\nuser_disk = 1G", "is valid"},
    {"[daemon]\n\n# a comment\ngpu = 0\n", "line 4: unknown key 'gpu'"},
    {"gpus = 0\n", "line 1: gpus belongs under [daemon]"},
    {"[limit]\ndisk = 1G\n", "line 2: disk belongs under [limits], not [limit]"},
    {"[daemon]\ngpus\nbad = 1\n", "line 2: expected"},
    {"[daemon\n", "line 1: expected"},
    {"[access] allow_users = root\n", "line 1: a heading needs a line to itself"},
    {"# comment\r[access]\rallow_users = root\r", "line 1: lines must end"},
    {"[daemon]\ngpus = first\n", "line 2: gpus takes"},
    {"[daemon]\ncpu_threads = 0\n", "line 2: cpu_threads takes a number from 1"},
    {"[daemon]\nlisten = 7070\n", "line 2: listen takes a URL"},
    {"[daemon]\nstate_dir = ~/uniqd\n", "line 2: state_dir takes a path that starts with /"},
    {"[limits]\ndisk = 1,5G\n", "line 2: disk takes a size"},
    {"[access]\nallow_users =\n", "line 2: allow_users is empty"},
    {"[access]\nallow_users = no-such-user\n", "'no-such-user', who is no user"},
    {"[access]\nallow_groups = no-such-group\n", "'no-such-group', which is no group"},
    {"[user no-such-user]\nuser_disk = 1G\n", "who is no user"},
    {"[user root]\ndisk = 1G\n", "start with user_"},
    {"[daemon]\ngpus: none\n[limits];\n", "is valid"},
    {"[user root]\nallow_users = 1\n", "belongs under [access]"},
    {"[user 7]\nuser_disk = 1,5G\n", "uid 7 is not served"},
    {"[daemon]\nlisten = ws://127.0.0.1:0\n", "not ws://"},
    {"[daemon]\nlisten = unix://\n", "path is empty"},
    {"[daemon]\nruntime_dir = /dev/null/run\n", "cannot write to /dev/null/run"},
    {"[daemon]\nstate_dir = /dev/null/state\n", "cannot write to /dev/null/state"},
    {"[daemon]\ngpus = \x1b[2J\n", "'\\x1b[2J'"},
};

START_TEST(a_file_is_accepted_or_its_mistake_named) {
    expect_check(files[_i].config, strlen(files[_i].config), files[_i].words);
}
END_TEST

START_TEST(what_is_no_short_text_is_refused) {
    expect_check(NULL, 0, "No such file");
    expect_check("\xff\xfe#\0\n\0", 6, "UTF-8");
    char text[9000] = "[access]\nallow_users =";
    for (size_t i = strlen(text); i < sizeof text; i++) text[i] = i % 2 ? '1' : ' ';
    expect_check(text, 8000, "is valid");
    expect_check(text, sizeof text, "line 2: the line is longer");
}
END_TEST

START_TEST(the_tokens_are_checked_and_not_made) {
    const struct path state = test_folder(), tokens = path_join(state.text, "tokens");
    char config[PATH_MAX + 64];
    const size_t size =
        (size_t)snprintf(config, sizeof config,
                         "[daemon]\nlisten = tcp://127.0.0.1:0\nstate_dir = %s\n", state.text);
    expect_check(config, size, "is valid");
    ck_assert_int_ne(access(tokens.text, F_OK), 0);
    static const char text[] = "no-such-user " TEST_TOKEN "\n";
    test_write_file(tokens.text, text, strlen(text));
    ck_assert_int_eq(chmod(tokens.text, 0600), 0);
    expect_check(config, size, "tokens, line 1");
    ck_assert_int_eq(chmod(tokens.text, 0644), 0);
    expect_check(config, size, "open to other users");
}
END_TEST

#define AS_LINE(tag, name, fallback, ...) "\n#" name " = " fallback "\n",

START_TEST(the_sample_is_valid_and_shows_each_default) {
    size_t size;
    char *sample = test_read_file(SAMPLE_CONFIG, &size);
    static const char *const lines[] = {LIMITS(AS_LINE)};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        ck_assert_msg(strstr(sample, lines[i]), "the sample lacks %s", lines[i]);
    expect_check(sample, size, "is valid");
    for (char *line = sample; (line = strstr(line, "\n#")); line++)
        if (line[2] >= 'a' && line[2] <= 'z') line[1] = ' ';
    expect_check(sample, size, "is valid");
    free(sample);
}
END_TEST

void add_configuration_tests(TCase *tcase) {
    test_add_rows(tcase, a_file_is_accepted_or_its_mistake_named, files);
    tcase_add_test(tcase, what_is_no_short_text_is_refused);
    tcase_add_test(tcase, the_tokens_are_checked_and_not_made);
    tcase_add_test(tcase, the_sample_is_valid_and_shows_each_default);
}
