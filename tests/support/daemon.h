/* A private daemon for one test or one case, which dies with the process that started it.
 *
 * $UNIQD_TEST_WRAPPER, such as "compute-sanitizer --error-exitcode 9", goes in front of its command
 * line. Its log is printed if a test fails while it runs.
 */
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include "tests/support/harness.h"

#define TEST_TOKEN "token-of-the-test-user"
/* Stands for a second user, TEST_OTHER_UID, on tcp://. */
#define TEST_OTHER_TOKEN "token-of-another-user"
enum { TEST_OTHER_UID = 54321 };

enum test_gpus {
    TEST_NO_GPU,         /* uniqd --gpus none */
    TEST_SIMULATED_GPUS, /* uniqd-simulated */
    TEST_REAL_GPUS,      /* uniqd, with whatever GPUs the machine has */
};

/* The strings must outlive the daemon. Both lists end at their first NULL. */
struct test_daemon_options {
    enum test_gpus gpus;
    const char *program; /* a file of the build to run instead of either */
    bool no_tcp;
    bool drains; /* else SIGTERM cancels its jobs at once */
    const char *arguments[12];
    const char *environment[6]; /* NAME=VALUE */
};

enum { TEST_URL_BYTES = 128 };

struct test_daemon {
    struct test_daemon_options options;
    struct path runtime_dir, state_dir, log;
    char unix_url[TEST_URL_BYTES], ipc_url[TEST_URL_BYTES], tcp_url[TEST_URL_BYTES];
    pid_t pid;   /* the daemon's own */
    pid_t child; /* the wrapper's, if there is one; 0 once it has ended */
    int status;  /* once it has ended: its exit status, or 128 plus the signal */
};

/* Returns when it is ready. TEST_DAEMON(.gpus = TEST_SIMULATED_GPUS, .arguments = {"--x", "1"}) */
struct test_daemon *test_daemon_start(struct test_daemon_options options);
#define TEST_DAEMON(...) test_daemon_start((struct test_daemon_options){__VA_ARGS__})

/* Stops it with SIGTERM, requires exit status 0, and frees it. One that has ended is only freed. */
void test_daemon_stop(struct test_daemon *uniqd);

/* Sends the signal, unless that is 0, waits for the end, and gives the status. */
int test_daemon_end(struct test_daemon *uniqd, int signal);
/* Ends it as a crash would. */
void test_daemon_kill(struct test_daemon *uniqd);
/* Stops it cleanly if it still runs, then starts it with the same folders and tcp port. */
void test_daemon_restart(struct test_daemon *uniqd);

/* test_daemon_start() in two steps, between which a test may change the folders. The first writes
 * STATE_DIR/tokens; the second gives false if the daemon ended instead of becoming ready. */
struct test_daemon *test_daemon_prepare(struct test_daemon_options options);
bool test_daemon_launch(struct test_daemon *uniqd);

/* Whether it has logged the text since it was last started. */
bool test_daemon_logged(const struct test_daemon *uniqd, const char *text);

/* Waits for something that the daemon does in its own time. */
#define EVENTUALLY(condition)                                                                      \
    for (const uint64_t give_up = deadline_after(60000000); !(condition); usleep(1000))            \
    ck_assert_msg(now_us() < give_up, "never came true: %s", #condition)

enum test_transport { TEST_UNIX, TEST_IPC, TEST_TCP, TEST_TRANSPORTS };

const char *test_daemon_url(const struct test_daemon *uniqd, enum test_transport transport);

/* The path in a unix:// or ipc:// URL. */
const char *url_path(const char *url);
