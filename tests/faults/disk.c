/* A state folder on a small file system of its own, which another program fills. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>

#include "tests/faults/cases.h"
#include "tests/faults/common.h"

enum { PAGE = 4096, LENGTH = 20000 };

static bool map_id(const char *path, unsigned id) {
    const int file = open(path, O_WRONLY | O_CLOEXEC);
    return file >= 0 && dprintf(file, "%u %u 1", id, id) > 0 && close(file) == 0;
}

static bool enter_user_namespace(void) {
    const unsigned uid = getuid(), gid = getgid();
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) return false;
    const int groups = open("/proc/self/setgroups", O_WRONLY | O_CLOEXEC);
    return groups >= 0 && dprintf(groups, "deny") > 0 && close(groups) == 0 &&
           map_id("/proc/self/uid_map", uid) && map_id("/proc/self/gid_map", gid);
}

/* Only this process and its children see it. */
static bool mount_small_disk(const char *folder) {
    return (unshare(CLONE_NEWNS) == 0 || enter_user_namespace()) &&
           mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
           mount("small", folder, "tmpfs", 0, "size=4m,mode=700") == 0;
}

static off_t fill_up(int file) {
    static const char page[PAGE];
    while (write(file, page, sizeof page) > 0) continue;
    ck_assert_int_eq(errno, ENOSPC);
    return lseek(file, 0, SEEK_CUR);
}

static void expect_version(uniqd_client *client, int32_t wanted) {
    int32_t version;
    MUST(get_version(client, "a", &version));
    ck_assert_int_eq(version, wanted);
}

START_TEST(a_put_that_runs_out_anywhere_keeps_the_old_version) {
    struct test_daemon *daemon = test_daemon_prepare((struct test_daemon_options){.no_tcp = true});
    if (!mount_small_disk(daemon->state_dir.text)) {
        test_skip("cannot mount a file system: %s", strerror(errno));
        test_daemon_stop(daemon);
        return;
    }
    test_daemon_restart(daemon);
    uniqd_client *client = connect_with(OPTIONS(.address = daemon->unix_url));
    MUST(put_version(client, "a", 1, LENGTH));
    MUST(put_version(client, "spare", 1, SMALL));
    const int filler = open(path_join(daemon->state_dir.text, "filler").text,
                            O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    off_t size = fill_up(filler);

    test_daemon_kill(daemon);
    test_daemon_restart(daemon);
    EVENTUALLY(ALLOW(uniqd_ping(client, &err), MAY_BE(LOST)));
    EXPECT(put_version(client, "new", 1, SMALL), UNIQD_E_DISK_FULL, "is full");
    MUST(uniqd_remove(client, "spare", &err));
    /* Failed puts that kept any of the space would push the success past this. */
    const off_t enough = size - (off_t)(LENGTH * sizeof(int32_t)) - 4 * PAGE;
    while (!ALLOW(put_version(client, "a", 2, LENGTH), MAY_BE(DISK_FULL))) {
        expect_version(client, 1);
        size -= PAGE;
        ck_assert(size >= enough && ftruncate(filler, size) == 0);
    }
    expect_version(client, 2);
    EVENTUALLY(count_paths(path_join(daemon->state_dir.text, "arrays/*").text) == 1);
    close(filler);
    uniqd_close(client);
    test_daemon_stop(daemon);
}
END_TEST

void add_disk_tests(Suite *suite) {
    tcase_add_test(test_case(suite, "disk"), a_put_that_runs_out_anywhere_keeps_the_old_version);
}
