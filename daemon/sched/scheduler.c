#include "daemon/sched/scheduler.h"

#include "daemon/sched/fair_queue.h"
#include "daemon/sched/readiness.h"
#include "daemon/sched/shared_scan.h"
#include "daemon/sched/shutdown.h"
#include "daemon/server.h"
#include "daemon/util/log.h"
#include "proto/util/error.h"

enum {
    POLL_US = 1500, /* a few slices' time; then the executor's thread sleeps on the step instead */
    SPIN_US = 25,   /* the longest that sockets and timers wait while memory is polled */
    LONE_QUANTUM_US = 4000,       /* a turn costs two wake-ups, which buy nothing if nobody waits */
    MAX_INLINE_BYTES = 128 * KIB, /* scanned sooner than a thread wakes */
    EARLY_HIT_US = 100,
    MAX_WATCHED_BYTES = 16 * MIB,
};

void scheduler_update(struct scheduler *scheduler, struct job *job) {
    if (job->queue == &scheduler->ended) return;
    scheduler->has_changed = true;
    const bool may_advance = job->phase == JOB_UNREADY || job->phase == JOB_STARTS_OVER;
    if (job->status == UNIQD_OK && may_advance && !job->locks_awaited && !job->task.steps_out) {
        if (job->queue) fair_queue_remove(job);
        readiness_advance(job);
    }
    job_table_recount(&scheduler->jobs, job);
    const bool failed = job->status != UNIQD_OK;
    if (failed && !readiness_stop_waiting(job)) return;
    const bool is_ready = job->phase == JOB_READY;
    const bool runnable = is_ready && task_has_step(&job->task);
    if (runnable && !job->queue) fair_queue_push(job);
    if (!runnable && job->queue) fair_queue_remove(job);
    if ((failed || is_ready) && !runnable && !job->task.steps_out) {
        job->queue = &scheduler->ended;
        TAILQ_INSERT_TAIL(&scheduler->ended, job, in_queue);
    }
}

void scheduler_add(struct scheduler *scheduler, struct job *job) {
    job->arrived_us = scheduler->tick_us;
    job_table_add(&scheduler->jobs, job);
    scheduler_update(scheduler, job);
}

void scheduler_interrupt(struct scheduler *scheduler, struct job *job, enum stop_mode mode,
                         uniqd_status status, const uniqd_error *error) {
    if (job->queue == &scheduler->ended) return;
    job->was_spared = mode == SPARE_IN_PLACE && task_must_finish(&job->task);
    if (job->was_spared) return;
    job_fail(job, status, error);
    scheduler_update(scheduler, job);
}

static void merge_step(struct scheduler *scheduler, struct job *job, const struct step *step,
                       const struct executor *executor) {
    task_merge(&job->task, step);
    if (executor->status != UNIQD_OK)
        readiness_recover(job, step->kind, executor->status, &executor->error);
    scheduler_update(scheduler, job);
}

static void end_step(struct scheduler *scheduler, struct executor *executor) {
    struct job *job = executor->job;
    executor->polled = false;
    if (job->task.staged || job->task.plan) executor->staged_us = executor->started_us;
    if (executor->step.kind == STEP_COMPILE)
        histogram_add(&job_server(job)->metrics.compiles, now_us() - executor->started_us);
    fair_queue_end(executor, scheduler->tick_us);
    shared_scan_split(executor);
    merge_step(scheduler, job, &executor->step, executor);
    for (unsigned i = 0; i < executor->member_count; i++)
        merge_step(scheduler, executor->members[i].job, &executor->members[i].step, executor);
    executor->member_count = 0;
    if (executor->status == UNIQD_E_DEVICE) {
        log_error("%s", executor->error.message);
        shutdown_if_device_broke(scheduler);
    }
}

static bool runs_inline(const struct task *task) {
    return !task->backend->is_gpu && !task->staged && task_worst_bytes(task) <= MAX_INLINE_BYTES;
}

/* How long the loop polls for the end of a step that a thread runs. A long step on the CPU needs
 * the core that it would spin on, but a search often ends at once. */
static uint64_t watch_us(const struct scheduler *scheduler, const struct executor *executor) {
    const struct step *step = &executor->step;
    if (!scheduler->ring_poller.may_spin || step->kind == STEP_COMPILE) return 0;
    if (executor->backend->is_gpu || task_bytes(step->task) <= MAX_WATCHED_BYTES) return POLL_US;
    return step->task->sink == SINK_FIRST && !step->start ? EARLY_HIT_US : 0;
}

/* So that no more staging buffers are made than are used at once, and a job midway seldom needs
 * one. */
static void borrow_stage(struct device *device, struct executor *executor) {
    for (struct executor *lender = device->executors;
         lender < device->executors + device->executor_count; lender++) {
        if (executor->stage.memory) return;
        if (lender->job || !lender->stage.memory) continue;
        executor->stage = lender->stage;
        lender->stage = (struct staging){0};
    }
}

static void start_step(struct scheduler *scheduler, struct job *job) {
    if (!readiness_check_step(job)) {
        scheduler_update(scheduler, job);
        return;
    }
    struct executor *executor = fair_queue_executor_for(job);
    struct backend *backend = executor->backend;
    if (job->task.staged) borrow_stage(job->device, executor);
    executor->started_us = scheduler->tick_us;
    task_take_step(&job->task, &executor->step);
    if (fair_queue_has_to_itself(job)) executor->step.quantum_us = LONE_QUANTUM_US;
    fair_queue_begin(executor, job, scheduler->tick_us);
    shared_scan_form(executor);
    scheduler_update(scheduler, job);
    for (unsigned i = 0; i < executor->member_count; i++)
        scheduler_update(scheduler, executor->members[i].job);

    if (step_can_launch(&executor->step)) {
        executor->status = backend->ops->launch(backend, executor->stream, &executor->step.slice,
                                                &executor->error);
        executor->polled = true;
        executor->polled_until_us = executor->started_us + POLL_US;
        if (executor->status != UNIQD_OK) end_step(scheduler, executor);
    } else if (runs_inline(&job->task)) {
        executor->status =
            step_run(&executor->step, executor->stream, &executor->stage, &executor->error);
        scheduler_read_clock(scheduler);
        end_step(scheduler, executor);
    } else {
        executor->polled_until_us = executor->started_us + watch_us(scheduler, executor);
        executor_run(executor, executor->polled_until_us > executor->started_us);
    }
}

static void fill_executors(struct scheduler *scheduler, struct device *device) {
    const uint64_t until = scheduler->tick_us + TICK_BUDGET_US; /* for steps that run inline */
    struct job *job;
    while (device->busy_executors < device->executor_count && scheduler->tick_us < until &&
           (job = fair_queue_pop(device)))
        start_step(scheduler, job);
}

static void collect_steps(struct scheduler *scheduler, struct device *device, uint64_t now) {
    for (struct executor *executor = device->executors;
         device->busy_executors && executor < device->executors + device->executor_count;
         executor++) {
        if (!executor->job) continue;
        struct backend *backend = executor->backend;
        const bool is_late = now >= executor->polled_until_us;
        if (is_late && executor->is_watched) executor->is_watched = false;
        if (executor->polled
                ? backend->ops->poll(backend, executor->stream, &executor->step.summary)
                : executor_collect(executor)) {
            /* A sweep has no scratch to give back, so the next need not wait for its reply. */
            const bool was_slice = executor->polled;
            end_step(scheduler, executor);
            if (was_slice) fill_executors(scheduler, device);
        } else if (executor->polled && is_late) {
            executor->polled = false;
            executor_wait(executor);
        }
    }
}

static void do_nothing_on_alarm(uv_timer_t *alarm) {}
static void do_nothing_when_idle(uv_idle_t *spinner) {}

static void expire_jobs(struct scheduler *scheduler, uint64_t now) {
    struct job *job;
    while ((job = job_table_next_due(&scheduler->jobs)) && job->deadline_us <= now) {
        uniqd_error error;
        job_table_clear_deadline(&scheduler->jobs, job);
        scheduler_interrupt(scheduler, job, SPARE_IN_PLACE, task_overdue(&job->spec, &error),
                            &error);
    }
    if (job)
        uv_timer_start(&scheduler->alarm, do_nothing_on_alarm,
                       divide_up(job->deadline_us - now, 1000), 0);
    else uv_timer_stop(&scheduler->alarm);
}

static void finish_ended_jobs(struct scheduler *scheduler) {
    for (struct job *job; (job = TAILQ_FIRST(&scheduler->ended));) {
        TAILQ_REMOVE(&scheduler->ended, job, in_queue);
        job_table_remove(&scheduler->jobs, job);
        job_finish(job);
    }
}

static bool is_polled(const struct executor *executor) {
    return executor->polled || (executor->job && executor->is_watched);
}

static bool is_polling(const struct devices *devices) {
    for (const struct device *device = devices->all; device < devices->all + devices->count;
         device++)
        for (unsigned executor = 0; device->busy_executors && executor < device->executor_count;
             executor++)
            if (is_polled(&device->executors[executor])) return true;
    return false;
}

static void advance_jobs(struct scheduler *scheduler, uint64_t now) {
    struct devices *devices = scheduler->devices;
    for (unsigned i = 0; i < devices->count; i++) collect_steps(scheduler, &devices->all[i], now);
    expire_jobs(scheduler, now);
    /* Finishing a job can free the next one's arrays or memory, a step run inline can end a job,
     * and a job that starts over can give back memory or move to another device. */
    const uint64_t until = scheduler->tick_us + TICK_BUDGET_US;
    do {
        scheduler->has_changed = false;
        finish_ended_jobs(scheduler);
        for (unsigned i = 0; i < devices->count; i++) {
            reservation_review(&devices->all[i]);
            fill_executors(scheduler, &devices->all[i]);
        }
    } while (scheduler->has_changed && scheduler->tick_us < until);
    finish_ended_jobs(scheduler);
}

/* Mailboxes and executors are only memory, so they are polled many times for each system call. */
static void on_tick(uv_prepare_t *tick) {
    struct scheduler *scheduler = CONTAINER_OF(tick, struct scheduler, tick);
    struct ring_poller *ring_poller = &scheduler->ring_poller;
    uint64_t now = scheduler_read_clock(scheduler);
    const uint64_t end = now + SPIN_US;
    bool is_busy;
    scheduler->has_socket_waiting = false;
    throttle_tick(&scheduler->throttle);
    do {
        ring_poller_poll(ring_poller, now);
        advance_jobs(scheduler, now);
        is_busy = scheduler->has_changed || !ring_poller_is_idle(ring_poller) ||
                  is_polling(scheduler->devices);
    } while (is_busy && !scheduler->has_socket_waiting &&
             (now = scheduler_read_clock(scheduler)) < end);

    if (is_busy || !throttle_is_idle(&scheduler->throttle) || now < scheduler->awake_until_us)
        uv_idle_start(&scheduler->spinner, do_nothing_when_idle);
    else uv_idle_stop(&scheduler->spinner);
    if (scheduler->stopping && !scheduler->jobs.counts.all) uv_stop(tick->loop);
}

void scheduler_stay_awake(struct scheduler *scheduler) {
    if (scheduler->ring_poller.may_spin) scheduler->awake_until_us = now_us() + BUSY_POLL_US;
}

uniqd_status scheduler_open(struct scheduler *scheduler, uv_loop_t *loop, struct devices *devices,
                            uniqd_error *err) {
    const int failure = uv_async_init(loop, &scheduler->wake, NULL);
    if (failure) return error_set(err, UNIQD_E_SYSTEM, "no event loop: %s", uv_strerror(failure));
    scheduler->devices = devices;
    scheduler->ring_poller.may_spin = spinning_pays();
    job_table_init(&scheduler->jobs);
    throttle_init(&scheduler->throttle);
    TAILQ_INIT(&scheduler->ended);
    uv_idle_init(loop, &scheduler->spinner);
    uv_timer_init(loop, &scheduler->alarm);
    uv_timer_init(loop, &scheduler->stop_timer);
    uv_prepare_init(loop, &scheduler->tick);
    uv_prepare_start(&scheduler->tick, on_tick);
    return UNIQD_OK;
}

void scheduler_close(struct scheduler *scheduler) {
    if (!scheduler->devices) return;
    while (scheduler->spare_count) free(scheduler->spare_jobs[--scheduler->spare_count]);
    uv_close((uv_handle_t *)&scheduler->tick, NULL);
    uv_close((uv_handle_t *)&scheduler->spinner, NULL);
    uv_close((uv_handle_t *)&scheduler->alarm, NULL);
    uv_close((uv_handle_t *)&scheduler->stop_timer, NULL);
    /* An executor's thread may still be signalling its last step, so the handle closes after it
     * ends. */
    uv_unref((uv_handle_t *)&scheduler->wake);
}
