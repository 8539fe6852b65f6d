/* A put that meets a crash, a full disk or a failing one at each of its system calls. */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/store/cases.h"
#include "tests/store/fixture.h"

enum { CRASH = -1 };

static struct {
    char calls[64]; /* w: a write, s: the file's sync, r: the rename, d: a folder's sync */
    int count;
    int failing_call, failure; /* errno or CRASH; 0 for none */
} disk;

static bool fails(char call) {
    if (disk.count + 1 < (int)sizeof disk.calls) disk.calls[disk.count] = call;
    if (disk.count++ != disk.failing_call || !disk.failure) return false;
    if (disk.failure == CRASH) raise(SIGKILL);
    errno = disk.failure;
    return true;
}

static void plan_fault(int call, int failure) {
    memset(&disk, 0, sizeof disk);
    disk.failing_call = call;
    disk.failure = failure;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
__typeof__(pwrite) __real_pwrite, __wrap_pwrite;
__typeof__(fsync) __real_fsync, __wrap_fsync;
int __real_renameat(int from_folder, const char *from, int to_folder, const char *to);
__typeof__(__real_renameat) __wrap_renameat;

ssize_t __wrap_pwrite(int fd, const void *data, size_t bytes, off_t offset) {
    return fails('w') ? -1 : __real_pwrite(fd, data, bytes, offset);
}

int __wrap_fsync(int fd) {
    struct stat facts;
    const bool is_folder = fstat(fd, &facts) == 0 && S_ISDIR(facts.st_mode);
    return fails(is_folder ? 'd' : 's') ? -1 : __real_fsync(fd);
}

int __wrap_renameat(int from_folder, const char *from, int to_folder, const char *to) {
    return fails('r') ? -1 : __real_renameat(from_folder, from, to_folder, to);
}
// NOLINTEND(bugprone-reserved-identifier)

/* Three blocks, the trailer and the header. */
#define CALLS_OF_A_PUT "wwwwwsrd"
enum { CALLS = sizeof CALLS_OF_A_PUT - 1, LAST_CALL = CALLS - 1 };

START_TEST(data_is_synced_before_it_takes_the_name_and_the_name_after) {
    const struct store_fixture fixture = fixture_open();
    MUST(put_bytes(&fixture, "a", SEVERAL_BLOCKS, 1));
    ck_assert_msg(after_prefix(disk.calls, CALLS_OF_A_PUT "d"), "no parent in %s", disk.calls);
    plan_fault(0, 0);
    MUST(put_bytes(&fixture, "a", SEVERAL_BLOCKS, 2));
    MUST(store_remove(fixture.store, KEY("a"), &err));
    ck_assert_str_eq(disk.calls, CALLS_OF_A_PUT "d");
    store_close(fixture.store);
}
END_TEST

static void expect_one_whole_version(const struct store_fixture *fixture, int failing_call) {
    if (failing_call == LAST_CALL) expect_bytes(fixture, "a", SEVERAL_BLOCKS, 2);
    else expect_bytes(fixture, "a", 10, 1);
    ck_assert_int_eq(fixture_files(fixture), 1);
}

START_TEST(a_crash_leaves_one_whole_version) {
    struct store_fixture fixture = fixture_open();
    MUST(put_bytes(&fixture, "a", 10, 1));
    const pid_t child = fork();
    if (!child) {
        plan_fault(_i, CRASH);
        _exit(put_bytes(&fixture, "a", SEVERAL_BLOCKS, 2));
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    ck_assert_int_eq(fixture_files(&fixture), _i == LAST_CALL ? 1 : 2);
    ck_assert_int_eq(fixture_reopen(&fixture).count, 1);
    expect_one_whole_version(&fixture, _i);
    store_close(fixture.store);
}
END_TEST

static const struct {
    int failure;
    uniqd_status status;
    const char *words;
} failures[] = {
    {ENOSPC, UNIQD_E_DISK_FULL, "'a' was not stored, for the daemon's disk is full"},
    {EDQUOT, UNIQD_E_DISK_FULL, "quota"},
    {EIO, UNIQD_E_SYSTEM, "disk failed"},
};

START_TEST(a_failing_disk_leaves_one_whole_version) {
    const struct store_fixture fixture = fixture_open();
    MUST(put_bytes(&fixture, "a", 10, 1));
    for (int call = 0; call < CALLS; call++) {
        plan_fault(call, failures[_i].failure);
        const uniqd_status status = put_bytes(&fixture, "a", SEVERAL_BLOCKS, 2);
        if (call == LAST_CALL) EXPECT(status, UNIQD_E_SYSTEM, "a power cut may undo it");
        else EXPECT(status, failures[_i].status, failures[_i].words);
        expect_one_whole_version(&fixture, call);
    }
    store_close(fixture.store);
}
END_TEST

/* The kernel's own way to run out of space: a short write, then an error and a signal. */
START_TEST(a_limit_on_file_sizes_is_a_full_disk) {
    const struct store_fixture fixture = fixture_open();
    MUST(put_bytes(&fixture, "a", 10, 1));
    const rlim_t limit = FORMAT_BLOCK + FORMAT_BLOCK / 2;
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, limit}), 0);
    EXPECT(put_bytes(&fixture, "a", SEVERAL_BLOCKS, 2), UNIQD_E_DISK_FULL, "disk is full");
    expect_one_whole_version(&fixture, 0);
    MUST(put_bytes(&fixture, "b", FORMAT_BLOCK, 3));
    store_close(fixture.store);
}
END_TEST

void add_fault_tests(TCase *tcase) {
    tcase_add_test(tcase, data_is_synced_before_it_takes_the_name_and_the_name_after);
    tcase_add_loop_test(tcase, a_crash_leaves_one_whole_version, 0, CALLS);
    test_add_rows(tcase, a_failing_disk_leaves_one_whole_version, failures);
    tcase_add_test(tcase, a_limit_on_file_sizes_is_a_full_disk);
}
