#include "daemon/sched/shutdown.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/sched/job.h"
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

static struct scheduler *scheduler_of(uv_timer_t *timer) {
    return CONTAINER_OF(timer, struct scheduler, stop_timer);
}

static void refuse_new_work(struct scheduler *scheduler, const char *why) {
    if (!scheduler->stopping) log_line("stopping: %s", why);
    scheduler->stopping = true;
}

static void interrupt_all(struct scheduler *scheduler, enum stop_mode mode) {
    struct job *job;
    TAILQ_FOREACH (job, &scheduler->jobs.all, in_table)
        scheduler_interrupt(scheduler, job, mode, scheduler->stop_status, &scheduler->stop_error);
}

static void abort_jobs(uv_timer_t *timer) { interrupt_all(scheduler_of(timer), ABORT_IN_PLACE); }

void shutdown_now(struct scheduler *scheduler, uniqd_status status, const char *why) {
    refuse_new_work(scheduler, why);
    if (scheduler->stop_status != UNIQD_OK) return;
    scheduler->stop_status =
        error_set(&scheduler->stop_error, status, "the daemon is stopping: %s", why);
    interrupt_all(scheduler, SPARE_IN_PLACE);
    for (unsigned i = 0; i < scheduler->devices->count; i++)
        reservation_refuse_all(&scheduler->devices->all[i], status, &scheduler->stop_error);
    uv_timer_start(&scheduler->stop_timer, abort_jobs, IN_PLACE_GRACE_MS, 0);
    exit_within(STOP_SECONDS);
}

static void end_drain(uv_timer_t *timer) {
    shutdown_now(scheduler_of(timer), UNIQD_E_UNAVAILABLE, "the job outlasted drain_seconds");
}

void shutdown_drain(struct scheduler *scheduler, unsigned drain_seconds, const char *why) {
    refuse_new_work(scheduler, why);
    uv_timer_start(&scheduler->stop_timer, end_drain, drain_seconds * UINT64_C(1000), 0);
    exit_within(drain_seconds + STOP_SECONDS);
}

void shutdown_if_device_broke(struct scheduler *scheduler) {
    for (unsigned i = 0; i < scheduler->devices->count; i++) {
        struct backend *backend = scheduler->devices->all[i].backend;
        if (!backend->ops->is_broken || !backend->ops->is_broken(backend)) continue;
        scheduler->device_broken = true;
        shutdown_now(scheduler, UNIQD_E_DEVICE, "a GPU fault that only a new process can clear");
    }
}
