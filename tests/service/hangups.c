/* Clients of ipc:// that hang up over and over, which sets off races inside an old nng. */
#include <dirent.h>
#include <stdio.h>

#include "tests/service/cases.h"
#include "tests/service/supervisor.h"

enum { HANG_UPS = 4000, LONGEST_BURST = 31 };

static int open_descriptors(pid_t process) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", process);
    DIR *folder = opendir(path);
    ck_assert_ptr_nonnull(folder);
    int count = 0;
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

START_TEST(the_daemon_releases_every_connection_and_stops) {
    fixture = TEST_DAEMON(.no_tcp = true);
    struct wire observer = wire_open(fixture, TEST_IPC);
    EXPECT_OK(rpc_hello(&observer));
    const int before = open_descriptors(fixture->pid);
    for (int round = 0; round < HANG_UPS; round++) {
        struct wire wire = wire_open(fixture, TEST_IPC);
        for (int i = 0; i <= round % LONGEST_BURST; i++)
            send_request(&wire, request_of(UNIQD__REQUEST__KIND_HELLO), -1);
        EXPECT_OK(next_reply(&wire));
        wire_close(&wire);
    }
    EVENTUALLY(open_descriptors(fixture->pid) <= before);
    EXPECT_OK(rpc_hello(&observer));
    close_and_stop(&observer);
}
END_TEST

void add_hangup_tests(TCase *tcase) {
    tcase_add_test(tcase, the_daemon_releases_every_connection_and_stops);
}
