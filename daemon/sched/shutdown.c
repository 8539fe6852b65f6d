#include "daemon/sched/shutdown.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/util/log.h"
#include "proto/util/error.h"

static void on_overdue(int number) {
    static const char line[] = "uniqd: exiting: the clean-up is stuck\n";
    const ssize_t ignored = write(STDERR_FILENO, line, sizeof line - 1);
    (void)ignored;
    _exit(EXIT_FAILURE);
}

/* By a signal, since the loop may be what is stuck. */
static void exit_within(unsigned seconds) {
    signal(SIGALRM, on_overdue);
    alarm(seconds);
}

static void refuse_new_work(struct shutdown *shutdown, const char *why) {
    if (!shutdown->has_begun) log_line("stopping: %s", why);
    shutdown->has_begun = true;
}

static void interrupt_all(struct shutdown *shutdown, enum stop_mode mode) {
    struct job *job;
    TAILQ_FOREACH (job, &shutdown->jobs->all, in_table)
        job_interrupt(job, mode, shutdown->status, &shutdown->error);
}

static void abort_jobs(uv_timer_t *timer) { interrupt_all(timer->data, ABORT_IN_PLACE); }

void shutdown_now(struct shutdown *shutdown, uniqd_status status, const char *why) {
    refuse_new_work(shutdown, why);
    if (shutdown->status != UNIQD_OK) return;
    shutdown->status = error_set(&shutdown->error, status, "the daemon is stopping: %s", why);
    interrupt_all(shutdown, SPARE_IN_PLACE);
    FOR_EACH_DEVICE (device, shutdown->devices)
        reservation_refuse_all(device, status, &shutdown->error);
    uv_timer_start(&shutdown->timer, abort_jobs, IN_PLACE_GRACE_MS, 0);
    exit_within(STOP_SECONDS);
}

static void end_drain(uv_timer_t *timer) {
    shutdown_now(timer->data, UNIQD_E_UNAVAILABLE, "the job outlasted drain_seconds");
}

void shutdown_drain(struct shutdown *shutdown, unsigned drain_seconds, const char *why) {
    refuse_new_work(shutdown, why);
    uv_timer_start(&shutdown->timer, end_drain, drain_seconds * UINT64_C(1000), 0);
    exit_within(drain_seconds + STOP_SECONDS);
}

void shutdown_if_device_broke(struct shutdown *shutdown) {
    FOR_EACH_DEVICE (device, shutdown->devices) {
        struct backend *backend = device->backend;
        if (!backend->ops->is_broken || !backend->ops->is_broken(backend)) continue;
        shutdown->is_device_broken = true;
        shutdown_now(shutdown, UNIQD_E_DEVICE, "a GPU fault that only a new process can clear");
    }
}
