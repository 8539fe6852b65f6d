#include "daemon/device/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/device/nvml.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

enum { TIMEOUT_MS = 60000 };

/* Gives an errno. */
static int spawn_child(int output, pid_t *child) {
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure) return failure;
    failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    /* Unlike its path, this is still the running program after an upgrade. */
    if (!failure)
        failure = posix_spawn(child, "/proc/self/exe", &actions, NULL,
                              (char *[]){"uniqd", "--list-gpus", NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static uniqd_status await_child(pid_t child, int output, uniqd_error *err) {
    int ready, status = -1;
    /* With no events asked for, only the child's end of the pipe closing wakes this. */
    do ready = poll(&(struct pollfd){.fd = output}, 1, TIMEOUT_MS);
    while (ready < 0 && errno == EINTR);
    if (ready <= 0) kill(child, SIGKILL);
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    if (status == 0) return UNIQD_OK;

    char reason[sizeof err->message] = "";
    if (read(output, reason, sizeof reason - 1) <= 0)
        return error_set(err, UNIQD_E_UNAVAILABLE, "uniqd --list-gpus %s",
                         ready > 0 ? "crashed" : "got no answer from the driver");
    return error_set(err, UNIQD_E_UNAVAILABLE, "%.*s", (int)strcspn(reason, "\n"), reason);
}

static uniqd_status try_in_child(uniqd_error *err) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot look for GPUs");
    pid_t child;
    const int failure = spawn_child(ends[1], &child);
    close(ends[1]);
    const uniqd_status status =
        failure ? error_set(err, UNIQD_E_SYSTEM, "cannot look for GPUs: %s", strerror(failure))
                : await_child(child, ends[0], err);
    close(ends[0]);
    return status;
}

uniqd_status probe_gpus(struct gpu_inventory *out, uniqd_error *err) {
    /* Whoever started the daemon may have left this ignored, which hides the child's status. */
    signal(SIGCHLD, SIG_DFL);
    TRY(try_in_child(err));
    return nvml_list_gpus(out->all, &out->count, err);
}
