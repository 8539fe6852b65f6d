#include "tests/bench/crowd.h"

#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/timing.h"

enum { TIMEOUT_S = 60, POLL_US = 2000, NEAR_US = 20000 };

struct crowd {
    unsigned size;
    atomic_uint arrivals;
    struct seat seats[MAX_CROWD];
};

void crowd_meet(struct seat *seat) {
    struct crowd *crowd = seat->crowd;
    const uint64_t all = round_up(++crowd->arrivals, crowd->size);
    for (const uint64_t near = deadline_after(NEAR_US); crowd->arrivals < all;)
        if (now_us() < near) sched_yield();
        else usleep(POLL_US);
}

/* Leaves 0 for the pid of each that has ended. */
static uniqd_status await_all(const struct crowd *crowd, pid_t *pids, uniqd_error *err) {
    const uint64_t deadline = deadline_after(TIMEOUT_S * UINT64_C(1000000));
    for (unsigned left = crowd->size; left; usleep(POLL_US)) {
        if (interrupted || now_us() > deadline)
            return error_set(err, UNIQD_E_DEADLINE, "%u processes did not finish", left);
        for (unsigned i = 0; i < crowd->size; i++) {
            int status;
            if (!pids[i] || waitpid(pids[i], &status, WNOHANG) != pids[i]) continue;
            pids[i] = 0;
            left--;
            if (WIFSIGNALED(status))
                return error_set(err, UNIQD_E_LOST, "a process got signal %d", WTERMSIG(status));
            *err = crowd->seats[i].error;
            TRY((uniqd_status)WEXITSTATUS(status));
        }
    }
    return UNIQD_OK;
}

static uniqd_status start_all(struct crowd *crowd, crowd_work *work, const void *context,
                              pid_t *pids, uniqd_error *err) {
    for (unsigned i = 0; i < crowd->size; i++) {
        struct seat *seat = &crowd->seats[i];
        *seat = (struct seat){.crowd = crowd, .number = i};
        const pid_t pid = fork();
        if (pid < 0) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot start a process");
        pids[i] = pid;
        if (pid) continue;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        _exit((int)work(seat, context, &seat->error));
    }
    return UNIQD_OK;
}

uniqd_status crowd_run(unsigned size, crowd_work *work, const void *context, struct seat *out,
                       uniqd_error *err) {
    struct crowd *crowd =
        mmap(NULL, sizeof *crowd, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (crowd == MAP_FAILED) return error_from_errno(err, UNIQD_E_NOMEM, "cannot map memory");
    crowd->size = size;
    pid_t pids[MAX_CROWD] = {0};
    uniqd_status status = start_all(crowd, work, context, pids, err);
    if (status == UNIQD_OK) status = await_all(crowd, pids, err);
    for (unsigned i = 0; i < size; i++)
        if (pids[i] && kill(pids[i], SIGKILL) == 0) waitpid(pids[i], NULL, 0);
    memcpy(out, crowd->seats, size * sizeof *out);
    munmap(crowd, sizeof *crowd);
    return status;
}
