#include "tests/support/harness.h"

#include <errno.h>
#include <ftw.h>
#include <glob.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOG_TAIL_BYTES = 16 * KIB };

/* Not under $TMPDIR, whose length could push a socket's path past its limit. */
static char scratch[] = "/tmp/uniqd-test-XXXXXX";
static pid_t runner;

static atomic_int *skipped; /* shared with the tests' processes */
static Suite *left_out;

static bool is_wanted(const char *name) {
    const char *choice = getenv("UNIQD_TEST_GPU");
    static const char *const on_a_card[] = {"gpu",    "small-card", "rtx-card",
                                            "stream", "enqueued",   "graph"};
    bool needs_gpu = false;
    for (size_t i = 0; i < COUNT_OF(on_a_card); i++) needs_gpu |= strcmp(name, on_a_card[i]) == 0;
    return !choice || strcmp(choice, needs_gpu ? "none" : "only") != 0;
}

TCase *test_case(Suite *suite, const char *name) {
    TCase *tcase = tcase_create(name);
    suite_add_tcase(is_wanted(name) ? suite : left_out, tcase);
    return tcase;
}

void test_skip(const char *format, ...) {
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    printf("SKIP %s: %s\n", test_is_forked() ? tcase_name() : program_invocation_short_name,
           reason);
    static bool has_counted;
    if (test_is_forked() && !has_counted) (*skipped)++;
    has_counted = test_is_forked();
}

void test_skip_without_gpu(const char *reason) {
    ck_assert_msg(!test_setting("UNIQD_REQUIRE_GPU", 0), "a GPU is required, but: %s", reason);
    test_skip("no GPU: %s", reason);
}

void test_skip_program(const char *reason) {
    test_skip("%s", reason);
    exit(SKIP_RETURN_CODE);
}

uint64_t test_setting(const char *name, uint64_t fallback) {
    const char *text = getenv(name);
    if (!text || !*text) return fallback;
    char *end;
    const uint64_t value = strtoull(text, &end, 0);
    if (!*end) return value;
    fprintf(stderr, "%s must be a number, not \"%s\"\n", name, text);
    exit(EXIT_FAILURE);
}

uint64_t test_seed(void) { return test_setting("UNIQD_TEST_SEED", 1); }

struct path path_join(const char *folder, const char *name) {
    struct path path;
    if (snprintf(path.text, sizeof path.text, "%s/%s", folder, name) >= PATH_MAX)
        ck_abort_msg("the path of %s is too long", name);
    return path;
}

struct path test_build_path(const char *relative) {
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program)) ck_abort_msg("cannot find this program");
    return path_join(dirname(dirname(program)), relative);
}

struct path test_folder(void) {
    struct path folder = path_join(scratch, "XXXXXX");
    ck_assert_msg(mkdtemp(folder.text), "cannot make %s: %s", folder.text, strerror(errno));
    return folder;
}

void test_write_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "we");
    ck_assert_msg(file, "cannot create %s: %s", path, strerror(errno));
    const bool written = fwrite(bytes, 1, size, file) == size;
    ck_assert_msg(fclose(file) == 0 && written, "cannot write %s: %s", path, strerror(errno));
}

char *test_read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "re");
    struct stat status;
    if (!file || fstat(fileno(file), &status) != 0)
        ck_abort_msg("cannot read %s: %s", path, strerror(errno));
    char *text = test_alloc((size_t)status.st_size + 1);
    const size_t got = fread(text, 1, (size_t)status.st_size, file);
    fclose(file);
    if (size) *size = got;
    return text;
}

void *test_alloc(size_t bytes) {
    void *memory = calloc(1, MAX(bytes, 1));
    if (!memory) ck_abort_msg("no memory for %zu bytes", bytes);
    return memory;
}

bool test_is_forked(void) { return getpid() != runner; }

static void print_logs(void) {
    glob_t logs;
    if (glob(path_join(scratch, "*/*.log").text, 0, NULL, &logs) != 0) return;
    for (size_t i = 0; i < logs.gl_pathc; i++) {
        size_t size;
        char *text = test_read_file(logs.gl_pathv[i], &size);
        printf("---- %s\n%s", logs.gl_pathv[i], text + size - MIN(size, LOG_TAIL_BYTES));
        free(text);
    }
    globfree(&logs);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    remove(path);
    return 0;
}

static void remove_scratch(void) {
    if (!test_is_forked()) nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

/* Check's own summary counts a skipped test as a pass, so only its failures are shown. */
static void print_failures(const char *report) {
    char *text = test_read_file(report, NULL), *rest;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        if (!strstr(line, ":P:") && !strstr(line, "%: Checks: ") &&
            !after_prefix(line, "Running suite ") && !after_prefix(line, "Results for all suites"))
            puts(line);
    free(text);
}

int test_main(Suite *(*build)(void)) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    runner = getpid();
    skipped =
        mmap(NULL, sizeof *skipped, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    /* Open to passage, for tests that connect as a second user. */
    if (skipped == MAP_FAILED || !mkdtemp(scratch) || chmod(scratch, 0711) != 0) {
        perror(scratch);
        return EXIT_FAILURE;
    }
    atexit(remove_scratch);
    /* The developer's own daemon and settings must play no part. */
    unsetenv("UNIQD_ADDRESS");
    unsetenv("UNIQD_ON");
    unsetenv("UNIQD_TOKEN");
    unsetenv("NOTIFY_SOCKET");
    setenv("XDG_RUNTIME_DIR", scratch, true);
    setenv("UNIQD_CACHE_DIR", path_join(scratch, "kernels").text, false);
    setenv("CK_DEFAULT_TIMEOUT", "600", false);
    check_set_max_msg_size(64 * KIB);

    left_out = suite_create("left out");
    SRunner *suites = srunner_create(build());
    srunner_free(srunner_create(left_out));
    const struct path report = path_join(scratch, "report");
    srunner_set_log(suites, report.text);
    srunner_run_all(suites, CK_SILENT);
    const int ran = srunner_ntests_run(suites);
    const int failed = srunner_ntests_failed(suites);
    srunner_free(suites);
    if (failed) {
        print_failures(report.text);
        print_logs();
        printf("UNIQD_TEST_SEED=%" PRIu64 "\n", test_seed());
    }
    if (!ran) fprintf(stderr, "no test ran; check CK_RUN_SUITE and CK_RUN_CASE\n");
    const int passed = MAX(ran - failed - *skipped, 0);
    printf("%d passed, %d failed, %d skipped\n", passed, failed, *skipped);
    if (failed || !ran) return EXIT_FAILURE;
    return passed ? EXIT_SUCCESS : SKIP_RETURN_CODE;
}
