#include "tests/bench/mps.h"

#include <ctype.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/util/error.h"

enum { TIMEOUT_MS = 10000 };

/* The supervisor waits on its socket, so it quits MPS even if the benchmark is killed. */
static const char supervisor_script[] =
    "control=nvidia-cuda-mps-control\n"
    "mkdir -m 700 -- \"$CUDA_MPS_PIPE_DIRECTORY\" || exit\n"
    "if $control -d </dev/null >/dev/null; then\n"
    "  trap '' HUP INT PIPE TERM\n"
    "  echo started\n"
    "  read -r request && echo \"$(echo get_server_list | $control)\"\n"
    "  echo quit | $control >/dev/null\n"
    "fi\n"
    "rm -rf -- \"$CUDA_MPS_PIPE_DIRECTORY\"\n";

void mps_join(const struct mps *mps) {
    setenv("CUDA_MPS_PIPE_DIRECTORY", mps->folder, true);
    setenv("CUDA_MPS_LOG_DIRECTORY", mps->folder, true);
}

/* The first character of the supervisor's next line, or 0. */
static char read_first_byte(const struct mps *mps) {
    char line[256] = "";
    const bool is_readable =
        poll(&(struct pollfd){.fd = mps->socket, .events = POLLIN}, 1, TIMEOUT_MS) == 1;
    if (!is_readable || read(mps->socket, line, sizeof line) <= 0) return 0;
    return line[0];
}

uniqd_status mps_start(struct mps *mps, const char *parent, uniqd_error *err) {
    *mps = (struct mps){.socket = -1};
    snprintf(mps->folder, sizeof mps->folder, "%s/mps", parent);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make a socket");
    mps->socket = ends[0];
    mps->supervisor = fork();
    if (mps->supervisor == 0) {
        setsid(); /* out of the reach of Ctrl-C */
        mps_join(mps);
        dup2(ends[1], STDIN_FILENO);
        dup2(ends[1], STDOUT_FILENO);
        execl("/bin/sh", "sh", "-c", supervisor_script, NULL);
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    if (read_first_byte(mps)) return UNIQD_OK;
    return error_set(err, UNIQD_E_UNAVAILABLE, "nvidia-cuda-mps-control is missing, or failed");
}

uniqd_status mps_check_used(const struct mps *mps, uniqd_error *err) {
    if (send(mps->socket, "\n", 1, MSG_NOSIGNAL) == 1 &&
        isdigit((unsigned char)read_first_byte(mps)))
        return UNIQD_OK;
    return error_set(err, UNIQD_E_UNAVAILABLE, "no MPS server ran");
}

void mps_stop(struct mps *mps) {
    if (mps->socket >= 0) close(mps->socket);
    if (mps->supervisor > 0) waitpid(mps->supervisor, NULL, 0);
    *mps = (struct mps){.socket = -1};
}
