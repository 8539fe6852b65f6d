#include "daemon/sched/scheduler.h"

#include "daemon/sched/lifecycle.h"
#include "daemon/sched/readiness.h"
#include "daemon/sched/shared_scan.h"
#include "daemon/util/log.h"
#include "proto/util/error.h"

enum {
    POLL_US = 1500, /* a few slices' time; then the executor's thread sleeps on the step instead */

    LONE_QUANTUM_US = 4000,       /* a quantum costs two wake-ups, wasted if nobody waits */
    MAX_INLINE_BYTES = 128 * KIB, /* read sooner than a thread wakes */
    EARLY_HIT_US = 100,
    MAX_WATCHED_BYTES = 16 * MIB,
};

static struct fair_queue *queue_of(struct scheduler *scheduler, const struct device *device) {
    return &scheduler->queues[device->slot];
}

/* Looks again at whether the job can run, or has ended. */
static void update(struct job *job) {
    struct scheduler *scheduler = CONTAINER_OF(job->context, struct scheduler, context);
    if (job->has_ended) return;
    scheduler->has_changed = true;
    const bool may_advance = job->phase == JOB_UNREADY || job->phase == JOB_STARTS_OVER;
    if (job->status == UNIQD_OK && may_advance && !job->locks_awaited && !job->task.steps_out) {
        if (job->queue) fair_queue_remove(queue_of(scheduler, job->device), job);
        readiness_advance(job);
    }
    job_table_recount(&scheduler->jobs, job);
    const bool failed = job->status != UNIQD_OK;
    if (failed && !readiness_stop_waiting(job)) return;
    const bool is_ready = job->phase == JOB_READY;
    const bool runnable = is_ready && task_has_step(&job->task);
    if (runnable && !job->queue) fair_queue_push(queue_of(scheduler, job->device), job);
    if (!runnable && job->queue) fair_queue_remove(queue_of(scheduler, job->device), job);
    if ((failed || is_ready) && !runnable && !job->task.steps_out) {
        job->has_ended = true;
        TAILQ_INSERT_TAIL(&scheduler->ended, job, in_queue);
    }
}

static void on_lock_granted(struct lock_ticket *ticket) {
    struct job *job = ticket->owner;
    if (--job->locks_awaited == 0) update(job);
}

void scheduler_add(struct scheduler *scheduler, struct job *job) {
    LIST_INSERT_HEAD(&job->request->connection->jobs, job, of_connection);
    job->locks_awaited = job->lock_count;
    job->arrived_us = scheduler->tick->clock_us;
    job_table_add(&scheduler->jobs, job);
    update(job);
    job_pin_arrays(job);
    /* All of a job's locks are queued at once, so two jobs can never deadlock. */
    FOR_EACH_LOCK (lock, job) {
        lock->ticket.on_granted = on_lock_granted;
        lock->ticket.owner = job;
        rwlock_acquire(&lock->buffer->lock, &lock->ticket);
    }
}

static void merge_step(struct job *job, const struct step *step, const struct executor *executor) {
    task_merge(&job->task, step);
    if (executor->status != UNIQD_OK)
        readiness_recover(job, step->kind, executor->status, &executor->error);
    update(job);
}

static void end_step(struct scheduler *scheduler, struct executor *executor) {
    struct job *job = executor->job;
    executor->polled = false;
    if (job->task.staged || job->task.plan) executor->staged_us = executor->started_us;
    if (executor->step.kind == STEP_COMPILE)
        histogram_add(&job->context->metrics->compiles, now_us() - executor->started_us);
    fair_queue_end(queue_of(scheduler, job->device), executor, scheduler->tick->clock_us);
    struct card *card = job->device->card;
    if (card) sharing_end_step(&card->sharing, executor->use, scheduler->tick->clock_us);
    shared_scan_split(executor);
    merge_step(job, &executor->step, executor);
    for (unsigned i = 0; i < executor->member_count; i++)
        merge_step(executor->members[i].job, &executor->members[i].step, executor);
    executor->member_count = 0;
    if (executor->status == UNIQD_E_DEVICE) {
        log_error("%s", executor->error.message);
        shutdown_if_device_broke(&scheduler->shutdown);
    }
}

static bool runs_inline(const struct task *task) {
    if (task->job->operation == UNIQD_OP_BINCOUNT) return false; /* its values decide its work */
    if (job_is_each(task->job)) return false; /* it lowers a predicate for each kind of array */
    return !task->backend->is_gpu && !task->staged && task_worst_bytes(task) <= MAX_INLINE_BYTES;
}

/* How long the loop polls for the end of a step that a thread runs. A long step on the CPU needs
 * the core that it would spin on, but a search often ends at once. */
static uint64_t watch_us(const struct scheduler *scheduler, const struct executor *executor) {
    const struct step *step = &executor->step;
    if (!scheduler->tick->may_spin || step->kind == STEP_COMPILE) return 0;
    if (executor->backend->is_gpu || task_bytes(step->task) <= MAX_WATCHED_BYTES) return POLL_US;
    return step->task->sink == SINK_FIRST && !step->start ? EARLY_HIT_US : 0;
}

/* So that only as many staging buffers exist as are in use at once. */
static void borrow_staging(struct device *device, struct executor *executor) {
    FOR_EACH_EXECUTOR (lender, device) {
        if (executor->staging.memory) return;
        if (lender->job || !lender->staging.memory) continue;
        executor->staging = lender->staging;
        lender->staging = (struct staging){0};
    }
}

static void begin_on_card(struct device *gpu, struct executor *executor) {
    const bool may_persist =
        !device_is_shared(gpu) && limit_value(&gpu->accounting->limits, LIMIT_LINGERING, 0);
    __atomic_store_n(&gpu->backend->may_persist, may_persist, __ATOMIC_RELAXED);
    executor->use = fair_queue_use_of(executor->job, &executor->step);
    sharing_begin_step(&gpu->card->sharing, executor->use, executor->started_us);
}

static void start_step(struct scheduler *scheduler, struct job *job) {
    if (!readiness_check_step(job)) {
        update(job);
        return;
    }
    struct fair_queue *queue = queue_of(scheduler, job->device);
    struct executor *executor = fair_queue_executor_for(job);
    struct backend *backend = executor->backend;
    if (job->task.staged) borrow_staging(job->device, executor);
    executor->started_us = scheduler->tick->clock_us;
    task_take_step(&job->task, &executor->step);
    if (fair_queue_is_uncontended(queue)) executor->step.quantum_us = LONE_QUANTUM_US;
    fair_queue_begin(queue, executor, job, scheduler->tick->clock_us);
    if (job->device->card) begin_on_card(job->device, executor);
    shared_scan_form(queue, executor);
    update(job);
    for (unsigned i = 0; i < executor->member_count; i++) update(executor->members[i].job);

    if (step_can_launch(&executor->step)) {
        executor->status = backend->ops->launch(backend, executor->stream, &executor->step.slice,
                                                &executor->error);
        executor->polled = true;
        executor->polled_until_us = executor->started_us + POLL_US;
        if (executor->status != UNIQD_OK) end_step(scheduler, executor);
    } else if (runs_inline(&job->task)) {
        executor->status =
            step_run(&executor->step, executor->stream, &executor->staging, &executor->error);
        tick_read_clock(scheduler->tick);
        end_step(scheduler, executor);
    } else {
        executor->polled_until_us = executor->started_us + watch_us(scheduler, executor);
        executor_post(executor, EXECUTOR_RUN, executor->polled_until_us > executor->started_us);
    }
}

static struct job *next_job(struct scheduler *scheduler, struct device *device) {
    struct fair_queue *queue = queue_of(scheduler, device);
    if (device->card && !TAILQ_EMPTY(&queue->waiting))
        queue->gate = card_gate(device->card, device->backend, scheduler->tick->clock_us);
    return fair_queue_pop(queue);
}

static void fill_executors(struct scheduler *scheduler, struct device *device) {
    const uint64_t until = scheduler->tick->clock_us + TICK_BUDGET_US; /* for inline steps */
    struct job *job;
    while (device->busy_executors < device->executor_count && scheduler->tick->clock_us < until &&
           (job = next_job(scheduler, device)))
        start_step(scheduler, job);
}

static void collect_steps(struct scheduler *scheduler, struct device *device, uint64_t now) {
    FOR_EACH_EXECUTOR (executor, device) {
        if (!device->busy_executors) return;
        if (!executor->job) continue;
        struct backend *backend = executor->backend;
        const bool is_late = now >= executor->polled_until_us;
        /* Before the collect below; pairs with the store of `finished` in executor.c. */
        if (is_late && executor->is_watched) executor->is_watched = false;
        if (executor->polled
                ? backend->ops->poll(backend, executor->stream, &executor->step.summary)
                : executor_collect(executor)) {
            /* A single pass frees no scratch, so the next step need not wait for its reply. */
            const bool was_slice = executor->polled;
            end_step(scheduler, executor);
            if (was_slice) fill_executors(scheduler, device);
        } else if (executor->polled && is_late) {
            executor->polled = false;
            executor_post(executor, EXECUTOR_WAIT, false);
        }
    }
}

static void do_nothing_on_alarm(uv_timer_t *alarm) {}
static void expire_jobs(struct scheduler *scheduler, uint64_t now) {
    struct job *job;
    while ((job = job_table_next_due(&scheduler->jobs)) && job->deadline_us <= now) {
        uniqd_error error;
        job_table_clear_deadline(&scheduler->jobs, job);
        job_interrupt(job, SPARE_IN_PLACE, task_overdue(&job->spec, &error), &error);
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
        job_finish(job, scheduler->tick->clock_us);
    }
}

static bool is_polling(struct devices *devices) {
    FOR_EACH_DEVICE (device, devices) {
        if (!device->busy_executors) continue;
        FOR_EACH_EXECUTOR (executor, device)
            if (executor->polled || (executor->job && executor->is_watched)) return true;
    }
    return false;
}

bool scheduler_advance(struct scheduler *scheduler, uint64_t now) {
    struct devices *devices = scheduler->context.devices;
    FOR_EACH_DEVICE (device, devices) collect_steps(scheduler, device, now);
    expire_jobs(scheduler, now);
    /* Finishing a job can free the next one's arrays or memory, a step run inline can end a job,
     * and a job that starts over can give back memory or move to another device. */
    const uint64_t until = scheduler->tick->clock_us + TICK_BUDGET_US;
    do {
        scheduler->has_changed = false;
        finish_ended_jobs(scheduler);
        FOR_EACH_DEVICE (device, devices) {
            reservation_review(device);
            fill_executors(scheduler, device);
        }
    } while (scheduler->has_changed && scheduler->tick->clock_us < until);
    finish_ended_jobs(scheduler);
    return scheduler->has_changed || is_polling(devices);
}

uniqd_status scheduler_open(struct scheduler *scheduler, uv_loop_t *loop, uniqd_error *err) {
    const int failure = uv_async_init(loop, &scheduler->wake, NULL);
    if (failure) return error_set(err, UNIQD_E_SYSTEM, "no event loop: %s", uv_strerror(failure));
    struct devices *devices = scheduler->context.devices;
    scheduler->context.on_change = update;
    job_table_init(&scheduler->jobs);
    for (unsigned slot = 0; slot < MAX_DEVICES; slot++)
        fair_queue_init(&scheduler->queues[slot], &devices->all[slot], &scheduler->queues[0]);
    TAILQ_INIT(&scheduler->ended);
    scheduler->shutdown = (struct shutdown){.jobs = &scheduler->jobs, .devices = devices};
    scheduler->shutdown.timer.data = &scheduler->shutdown;
    uv_timer_init(loop, &scheduler->shutdown.timer);
    uv_timer_init(loop, &scheduler->alarm);
    return UNIQD_OK;
}

void scheduler_close(struct scheduler *scheduler) {
    struct job_context *context = &scheduler->context;
    if (!context->on_change) return;
    while (context->free_count) free(context->free_list[--context->free_count]);
    uv_close((uv_handle_t *)&scheduler->alarm, NULL);
    uv_close((uv_handle_t *)&scheduler->shutdown.timer, NULL);
    /* An executor may still be signalling its last step, so this closes after its thread ends. */
    uv_unref((uv_handle_t *)&scheduler->wake);
}
