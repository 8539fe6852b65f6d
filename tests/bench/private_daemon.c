#include "tests/bench/private_daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/timing.h"

enum { START_TIMEOUT_US = 60 * 1000 * 1000, POLL_US = 2000, LOG_BYTES = 16 * KIB };

static int open_file(const struct private_daemon *daemon, const char *name, int flags) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", daemon->folder, name);
    return open(path, flags | O_CLOEXEC, 0600);
}

static void read_log(const struct private_daemon *daemon, char text[LOG_BYTES]) {
    const int fd = open_file(daemon, "log", O_RDONLY);
    const ssize_t size = fd < 0 ? 0 : read(fd, text, LOG_BYTES - 1);
    text[MAX(size, 0)] = '\0';
    if (fd >= 0) close(fd);
}

static uniqd_status draw_token(char out[TOKEN_BYTES], uniqd_error *err) {
    uint64_t secret[2];
    if (getentropy(secret, sizeof secret) != 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot draw a token");
    snprintf(out, TOKEN_BYTES, "%016" PRIx64 "%016" PRIx64, secret[0], secret[1]);
    return UNIQD_OK;
}

static uniqd_status write_tokens(struct private_daemon *daemon, uniqd_error *err) {
    TRY(draw_token(daemon->token, err));
    TRY(draw_token(daemon->other_token, err));
    const int fd = open_file(daemon, "tokens", O_WRONLY | O_CREAT);
    const bool written = fd >= 0 && dprintf(fd, "%u %s\n%d %s\n", geteuid(), daemon->token,
                                            OTHER_UID, daemon->other_token) > 0;
    if (fd >= 0) close(fd);
    return written ? UNIQD_OK : error_from_errno(err, UNIQD_E_SYSTEM, "cannot write a token");
}

static uniqd_status spawn(struct private_daemon *daemon, const char *program, uniqd_error *err) {
    if (access(program, X_OK) != 0)
        return error_from_errno(err, UNIQD_E_UNAVAILABLE, "cannot run %s", program);
    char cap[64];
    const struct daemon_limits limits = daemon->limits;
    if (limits.gpu_percent) snprintf(cap, sizeof cap, "gpu_memory=%u%%", limits.gpu_percent);
    else snprintf(cap, sizeof cap, "gpu_memory=%" PRIu64, limits.gpu_bytes);
    const pid_t pid = fork();
    if (pid < 0) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot start %s", program);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        dup2(open_file(daemon, "log", O_WRONLY | O_CREAT), STDERR_FILENO);
        execl(program, program, "--runtime-dir", daemon->folder, "--state-dir", daemon->folder,
              "--listen", "tcp://127.0.0.1:0", "--gpus", limits.no_gpu ? "none" : "all",
              limits.gpu_percent || limits.gpu_bytes ? "--limit" : NULL, cap, NULL);
        perror(program);
        _exit(EXIT_FAILURE);
    }
    daemon->pid = pid;
    return UNIQD_OK;
}

#define AS_SCHEME(tag, name) name "://",

static bool read_addresses(struct private_daemon *daemon) {
    static const char *const schemes[] = {TRANSPORTS(AS_SCHEME)};
    char log[LOG_BYTES];
    read_log(daemon, log);
    for (size_t transport = 0; transport < TRANSPORT_COUNT; transport++) {
        const char *url = strstr(log, schemes[transport]);
        const char *end = url ? strchr(url, '\n') : NULL;
        if (!end) return false;
        snprintf(daemon->addresses[transport], sizeof daemon->addresses[0], "%.*s",
                 (int)(end - url), url);
    }
    return true;
}

static uniqd_status await_endpoints(struct private_daemon *daemon, uniqd_error *err) {
    const uint64_t deadline = deadline_after(START_TIMEOUT_US);
    while (!read_addresses(daemon)) {
        siginfo_t ended = {0};
        waitid(P_PID, daemon->pid, &ended, WEXITED | WNOHANG | WNOWAIT);
        if (ended.si_pid || interrupted || now_us() > deadline)
            return error_set(err, UNIQD_E_LOST, "the daemon did not become ready");
        usleep(POLL_US);
    }
    return UNIQD_OK;
}

uniqd_status private_daemon_start(struct private_daemon *daemon, const char *program,
                                  uniqd_error *err) {
    char sibling[PATH_MAX];
    if (!program) TRY(sibling_path("uniqd", sibling, err));
    TRY(folder_make(daemon->folder, err));
    TRY(write_tokens(daemon, err));
    TRY(spawn(daemon, program ? program : sibling, err));
    TRY(await_endpoints(daemon, err));
    /* Only root can play another user on the local socket, who must then reach it. */
    if (geteuid() != 0 ||
        (chown(daemon->folder, 0, OTHER_UID) == 0 && chmod(daemon->folder, 0710) == 0))
        return UNIQD_OK;
    return error_from_errno(err, UNIQD_E_SYSTEM, "cannot open %s to a second user", daemon->folder);
}

void private_daemon_stop(struct private_daemon *daemon) {
    int status = 0;
    if (daemon->pid) {
        kill(daemon->pid, SIGTERM);
        while (waitpid(daemon->pid, &status, 0) < 0 && errno == EINTR) continue;
    }
    if (status != 0) {
        char log[LOG_BYTES];
        read_log(daemon, log);
        fprintf(stderr, "uniqd-bench: the daemon ended badly; its log:\n%s", log);
    }
    folder_remove(daemon->folder);
}
