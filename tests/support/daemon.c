#include "tests/support/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/wire/packet.h"

enum { TIMEOUT_US = 60 * 1000 * 1000, POLL_US = 2000, MAX_WORDS = 32 };

/* check shows nothing of a failure in an unchecked teardown, so this prints for itself. */
static void fail_with_log(const struct test_daemon *uniqd, const char *what) {
    char *log = test_read_file(uniqd->log.text, NULL);
    fprintf(stderr, "the daemon %s (status %d); its log:\n%s", what, uniqd->status, log);
    free(log);
    unlink(uniqd->log.text);
    ck_abort_msg("the daemon %s (status %d)", what, uniqd->status);
}

const char *url_path(const char *url) { return strstr(url, "://") + strlen("://"); }

const char *test_daemon_url(const struct test_daemon *uniqd, enum test_transport transport) {
    const char *const urls[TEST_TRANSPORTS] = {uniqd->unix_url, uniqd->ipc_url, uniqd->tcp_url};
    return urls[transport];
}

static void write_tokens(const struct test_daemon *uniqd) {
    char text[128];
    const int size = snprintf(text, sizeof text, "%u %s\n%d %s\n", getuid(), TEST_TOKEN,
                              TEST_OTHER_UID, TEST_OTHER_TOKEN);
    const struct path tokens = path_join(uniqd->state_dir.text, "tokens");
    test_write_file(tokens.text, text, (size_t)size);
    ck_assert_int_eq(chmod(tokens.text, 0600), 0);
}

static void socket_url(char *to, const char *scheme, const struct path *folder, const char *name) {
    ck_assert_int_lt(snprintf(to, TEST_URL_BYTES, "%s://%s/%s", scheme, folder->text, name),
                     TEST_URL_BYTES);
}

struct test_daemon *test_daemon_prepare(struct test_daemon_options options) {
    struct test_daemon *uniqd = test_alloc(sizeof *uniqd);
    uniqd->options = options;
    uniqd->runtime_dir = test_folder();
    uniqd->state_dir = test_folder();
    char log_name[128];
    /* check gives no name while a fixture runs. */
    snprintf(log_name, sizeof log_name, "%s.log", tcase_name() ? tcase_name() : "fixture");
    uniqd->log = path_join(test_folder().text, log_name);
    socket_url(uniqd->unix_url, "unix", &uniqd->runtime_dir, LOCAL_SOCKET_NAME);
    socket_url(uniqd->ipc_url, "ipc", &uniqd->runtime_dir, IPC_SOCKET_NAME);
    if (!options.no_tcp) snprintf(uniqd->tcp_url, TEST_URL_BYTES, "tcp://127.0.0.1:0");
    write_tokens(uniqd);
    return uniqd;
}

static _Noreturn void become_daemon(const struct test_daemon *uniqd, const char *program) {
    const struct test_daemon_options *options = &uniqd->options;
    const char *words[MAX_WORDS] = {"sh",
                                    "-c",
                                    "exec $UNIQD_TEST_WRAPPER \"$@\"",
                                    "sh",
                                    program,
                                    "--runtime-dir",
                                    uniqd->runtime_dir.text,
                                    "--state-dir",
                                    uniqd->state_dir.text,
                                    "--trust-root=any", /* the tests may run in a container */
                                    options->drains ? NULL : "--drain-seconds=0"};
    const char **end = words;
    while (*end) end++;
    if (!options->no_tcp) {
        *end++ = "--listen";
        *end++ = uniqd->tcp_url;
    }
    if (options->gpus == TEST_NO_GPU) {
        *end++ = "--gpus";
        *end++ = "none";
    }
    memcpy(end, options->arguments, sizeof options->arguments);
    for (size_t i = 0; i < COUNT_OF(options->environment) && options->environment[i]; i++)
        putenv((char *)options->environment[i]);
    execv("/bin/sh", (char **)words);
    _exit(127);
}

static void spawn(struct test_daemon *uniqd) {
    const bool simulated = uniqd->options.gpus == TEST_SIMULATED_GPUS;
    const char *usual = simulated ? "tests/uniqd-simulated" : "bin/uniqd";
    const struct path program =
        test_build_path(uniqd->options.program ? uniqd->options.program : usual);
    const int log = open(uniqd->log.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    ck_assert_msg(log >= 0, "cannot create %s: %s", uniqd->log.text, strerror(errno));
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent) _exit(EXIT_FAILURE);
        dup2(log, STDOUT_FILENO);
        dup2(log, STDERR_FILENO);
        closefrom(STDERR_FILENO + 1);
        become_daemon(uniqd, program.text);
    }
    close(log);
    ck_assert_int_gt(child, 0);
    uniqd->pid = uniqd->child = child;
}

static bool has_ended(struct test_daemon *uniqd) {
    int status;
    if (uniqd->child && waitpid(uniqd->child, &status, WNOHANG) == uniqd->child) {
        uniqd->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        uniqd->child = 0;
    }
    return !uniqd->child;
}

bool test_daemon_logged(const struct test_daemon *uniqd, const char *text) {
    char *log = test_read_file(uniqd->log.text, NULL);
    const bool found = strstr(log, text);
    free(log);
    return found;
}

/* With the space, since "already" must not count. */
static bool is_ready(const struct test_daemon *uniqd) {
    return test_daemon_logged(uniqd, " ready") || test_daemon_logged(uniqd, "\nready");
}

static void learn_tcp_url(struct test_daemon *uniqd) {
    char *log = test_read_file(uniqd->log.text, NULL);
    const char *line = strstr(log, "listening on tcp://");
    const bool found = line && sscanf(line, "listening on %127[a-z0-9:/.]", uniqd->tcp_url) == 1;
    free(log);
    if (!found) fail_with_log(uniqd, "did not log its tcp port");
}

/* A wrapper need not pass signals on, so they go to whoever listens. */
static void learn_pid(struct test_daemon *uniqd) {
    struct sockaddr_un address;
    ck_assert_int_eq(socket_address(url_path(uniqd->unix_url), &address, NULL), UNIQD_OK);
    const int probe = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    ck_assert_int_ge(probe, 0);
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    if (connect(probe, (struct sockaddr *)&address, sizeof address) != 0 ||
        getsockopt(probe, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.pid <= 0)
        fail_with_log(uniqd, "is ready, but does not listen");
    close(probe);
    uniqd->pid = peer.pid;
}

bool test_daemon_launch(struct test_daemon *uniqd) {
    spawn(uniqd);
    for (const uint64_t deadline = deadline_after(TIMEOUT_US); !is_ready(uniqd); usleep(POLL_US)) {
        if (has_ended(uniqd)) return false;
        if (now_us() > deadline) fail_with_log(uniqd, "was not ready within a minute");
    }
    if (!uniqd->options.no_tcp) learn_tcp_url(uniqd);
    if (getenv("UNIQD_TEST_WRAPPER")) learn_pid(uniqd);
    return true;
}

static void launch_or_fail(struct test_daemon *uniqd) {
    if (!test_daemon_launch(uniqd)) fail_with_log(uniqd, "ended before it was ready");
}

struct test_daemon *test_daemon_start(struct test_daemon_options options) {
    struct test_daemon *uniqd = test_daemon_prepare(options);
    launch_or_fail(uniqd);
    return uniqd;
}

int test_daemon_end(struct test_daemon *uniqd, int signal) {
    if (signal && !has_ended(uniqd)) kill(uniqd->pid, signal);
    for (const uint64_t deadline = deadline_after(TIMEOUT_US); !has_ended(uniqd); usleep(POLL_US))
        if (now_us() > deadline) fail_with_log(uniqd, "did not end within a minute");
    return uniqd->status;
}

void test_daemon_kill(struct test_daemon *uniqd) { test_daemon_end(uniqd, SIGKILL); }

static void end_cleanly(struct test_daemon *uniqd) {
    if (uniqd->child && test_daemon_end(uniqd, SIGTERM) != 0)
        fail_with_log(uniqd, "did not stop cleanly");
}

void test_daemon_restart(struct test_daemon *uniqd) {
    end_cleanly(uniqd);
    launch_or_fail(uniqd);
}

void test_daemon_stop(struct test_daemon *uniqd) {
    if (!uniqd) return;
    end_cleanly(uniqd);
    /* A fixture cannot tell whether the tests that used it passed. */
    if (test_is_forked()) unlink(uniqd->log.text);
    free(uniqd);
}
