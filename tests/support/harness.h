/* What every test program shares: its main(), visible skips, and where its files are. */
#pragma once

#include <check.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "proto/util/base.h"

/* Each program defines this. The shared main() runs it, allowing each test ten minutes. */
Suite *test_suite(void);

/* Adds a named case to the suite; CK_RUN_CASE picks one by that name. The cases called gpu,
 * small-card, rtx-card, stream, enqueued and graph need a GPU: UNIQD_TEST_GPU=only runs just those,
 * and =none just the others. */
TCase *test_case(Suite *suite, const char *name);

/* Runs a test once for each row of a table. */
#define test_add_rows(tcase, test, rows) tcase_add_loop_test(tcase, test, 0, (int)COUNT_OF(rows))

/* Prints a SKIP line, and counts the test as skipped and not as passed. The test then returns. */
void test_skip(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same for want of a GPU, but under UNIQD_REQUIRE_GPU=1 it fails the test. */
void test_skip_without_gpu(const char *reason);

/* From test_suite(): prints a SKIP line and exits so that ctest lists the program as skipped. */
_Noreturn void test_skip_program(const char *reason);

/* The number in an environment variable, or the fallback if it is unset or empty. */
uint64_t test_setting(const char *name, uint64_t fallback);
/* $UNIQD_TEST_SEED, or 1. */
uint64_t test_seed(void);

struct path {
    char text[PATH_MAX];
};

struct path path_join(const char *folder, const char *name);

/* A file of the build, such as "bin/uniqctl", found from this program's own place. */
struct path test_build_path(const char *relative);

/* A new, empty folder with a short path, removed when the program ends. If a test has failed, every
 * file called *.log that is still in such a folder is printed first. */
struct path test_folder(void);

void test_write_file(const char *path, const void *bytes, size_t size);
/* The whole file and a NUL, which the caller frees. size may be NULL. */
char *test_read_file(const char *path, size_t *size);

/* Zeroed memory for free(); never NULL. */
void *test_alloc(size_t bytes) __attribute__((malloc, returns_nonnull));

/* Whether this is a test's own process, and not the one that runs unchecked fixtures. */
bool test_is_forked(void);

/* Runs the suite that build() gives, and returns the exit status: a skip if no test passed. */
int test_main(Suite *(*build)(void));
