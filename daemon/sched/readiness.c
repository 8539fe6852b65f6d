#include "daemon/sched/readiness.h"

#include "daemon/sched/host_copies.h"
#include "daemon/sched/lifecycle.h"
#include "daemon/sched/named_set.h"
#include "daemon/sched/placement.h"
#include "daemon/sched/source.h"
#include "daemon/util/log.h"
#include "proto/util/error.h"

static void end_wait(struct job *job, uniqd_status status, const uniqd_error *error) {
    job->phase = JOB_UNREADY;
    if (status != UNIQD_OK) job_fail(job, status, error);
    job->context->on_change(job);
}

static void after_disk(struct disk_read *reading, uniqd_status status, const uniqd_error *error) {
    end_wait(CONTAINER_OF(reading, struct job, reading), status, error);
}

static void after_load(struct copy_waiter *waiter) {
    end_wait(CONTAINER_OF(waiter, struct job, copy_waiter), UNIQD_OK, NULL);
}

static void after_context(struct context_waiter *waiter, uniqd_status status,
                          const uniqd_error *error) {
    end_wait(CONTAINER_OF(waiter, struct job, context_waiter), status, error);
}

static uniqd_status await_context(struct job *job) {
    if (device_has_context(job->device)) return UNIQD_OK;
    job->context_waiter.answer = after_context;
    device_await_context(job->device, &job->context_waiter);
    job->phase = JOB_AWAITS_CONTEXT;
    return UNIQD_E_AGAIN;
}

/* A refusal comes again when the job asks anew, and is dealt with there. */
static void after_reservation(struct memory_waiter *waiter, uniqd_status status,
                              const uniqd_error *error) {
    end_wait(CONTAINER_OF(waiter, struct job, waiter), status == UNIQD_E_LIMIT ? UNIQD_OK : status,
             error);
}

static struct charge scratch_of(const struct job *job, uint64_t bytes) {
    struct charge charge = charge_for(job->user, job->device->slot, bytes);
    charge.is_reclaimable = true;
    return charge;
}

static bool may_leave_gpu(const struct job *job) {
    return job->device->backend->is_gpu &&
           (job->spec.on == UNIQD_ON_AUTO || job->spec.operation == UNIQD_OP_COPY);
}

static void move_to_cpu(struct job *job) {
    job_move(job, devices_cpu(job->context->devices));
    job->scratch_needed = 0;
}

static uniqd_status await_scratch(struct job *job, uniqd_error *err) {
    if (job->scratch.amount >= job->scratch_needed) return UNIQD_OK;
    job->waiter = (struct memory_waiter){.wanted = scratch_of(job, job->scratch_needed),
                                         .what = "the job's scratch",
                                         .charge = &job->scratch,
                                         .answer = after_reservation};
    const uniqd_status status = reservation_wait(job->device, &job->waiter, err);
    if (status == UNIQD_E_AGAIN) job->phase = JOB_AWAITS_MEMORY;
    if (status != UNIQD_E_LIMIT || !may_leave_gpu(job)) return status;
    move_to_cpu(job);
    return UNIQD_OK;
}

/* As the jobs ahead of this one have left it. */
static void bind_set(struct job *job) {
    struct key_set *set = &job->set->set;
    struct operand *operands = job->task.operands;
    if (job->spec.operation == UNIQD_OP_COPY) {
        if (set->keys) operands[ROLE_INPUT].data = set->keys + job->spec.input.offset;
        return;
    }
    job->spec.set.length = set->length;
    operands[ROLE_SET].data = set->keys;
    job->task.set = set;
}

static uniqd_status advance(struct job *job, uniqd_error *err) {
    if (job->phase == JOB_STARTS_OVER) {
        job_task_reset(job);
        if (job->leaves_gpu) move_to_cpu(job);
        job->phase = JOB_UNREADY;
    }
    job->reading.done = after_disk;
    job->copy_waiter.wake = after_load;
    TRY(sources_read(job, err));
    TRY(await_context(job));
    TRY(await_scratch(job, err));
    TRY(sources_bind(job));
    TRY(host_copies_bind(job));
    TRY(named_set_bind(job));
    FOR_EACH_LOCK (lock, job) TRY(buffer_check_unspoiled(lock->buffer, lock->spoil_count, err));
    if (job->set) bind_set(job);
    job->phase = JOB_READY;
    return task_place(&job->task, job->device->backend, err);
}

void readiness_advance(struct job *job) {
    uniqd_error error;
    const uniqd_status status = advance(job, &error);
    if (status != UNIQD_OK && status != UNIQD_E_AGAIN) job_fail(job, status, &error);
}

bool readiness_stop_waiting(struct job *job) {
    if (job->phase == JOB_AWAITS_PARSE && !work_withdraw(&job->parsing.item)) return false;
    if (job->phase == JOB_AWAITS_DISK && !disk_read_withdraw(&job->reading)) return false;
    if (job->phase == JOB_AWAITS_CONTEXT)
        TAILQ_REMOVE(&job->device->context_waiters, &job->context_waiter, link);
    if (job->phase == JOB_AWAITS_MEMORY) reservation_withdraw(job->device, &job->waiter);
    if (job->phase == JOB_AWAITS_COPY) LIST_REMOVE(&job->copy_waiter, link);
    job->phase = JOB_UNREADY;
    return true;
}

static uniqd_status take_scratch(struct job *job, uniqd_error *err) {
    const uint64_t wanted = task_scratch_wanted(&job->task);
    if (wanted <= job->scratch.amount) return UNIQD_OK;
    const struct charge more = scratch_of(job, wanted - job->scratch.amount);
    if (reservation_try(job->device, &job->scratch, more)) return UNIQD_OK;
    if (task_has_spoiled_input(&job->task))
        return charge_take(&job->scratch, more, "the job's scratch", err);
    job->scratch_needed = wanted;
    job->phase = JOB_STARTS_OVER;
    return UNIQD_OK;
}

/* Before every step, since holes can be punched at any time. Each buffer takes a system call, so a
 * job with more of them than roles spaces its checks out. */
static uniqd_status check_holes(struct job *job, uniqd_error *err) {
    enum { US_PER_BUFFER = 8 };
    if (job->lock_count > ROLE_COUNT) {
        if (now_us() < job->next_hole_check_us) return UNIQD_OK;
        job->next_hole_check_us = now_us() + (uint64_t)job->lock_count * US_PER_BUFFER;
    }
    FOR_EACH_LOCK (lock, job) TRY(buffer_check_holes(lock->buffer, err));
    return UNIQD_OK;
}

bool readiness_check_step(struct job *job) {
    uniqd_error error;
    uniqd_status status = UNIQD_OK;
    if (job->was_spared && !job_has_reachable_output(job))
        status = error_set(&error, UNIQD_E_CANCELLED, "nothing can read it any more");
    if (status == UNIQD_OK) status = check_holes(job, &error);
    if (status == UNIQD_OK) status = take_scratch(job, &error);
    if (status != UNIQD_OK) job_fail(job, status, &error);
    return status == UNIQD_OK && job->phase == JOB_READY;
}

/* Other programs have filled the GPU. What the daemon holds for the moment may be enough. */
static bool prepare_retry(struct job *job) {
    const struct usage *usage = &job->device->accounting->usage[job->device->slot];
    if (!job->has_run_alone && usage->used - usage->unreclaimable > job->scratch.amount) {
        job->has_run_alone = true;
        cache_clear(job->device);
        job->scratch_needed = charge_most(job->user, job->device->slot) / CHARGE_UNIT * CHARGE_UNIT;
        return true;
    }
    job->leaves_gpu = may_leave_gpu(job);
    return job->leaves_gpu;
}

void readiness_recover(struct job *job, enum step_kind kind, uniqd_status status,
                       const uniqd_error *error) {
    /* The CPU interprets what NVRTC could not compile. */
    if (kind == STEP_COMPILE && status != UNIQD_E_NOMEM && may_leave_gpu(job)) {
        log_warning("running a job on the CPU instead: %s", error->message);
        job->leaves_gpu = true;
        job->phase = JOB_STARTS_OVER;
        return;
    }
    /* A first slice that got no staging buffer has written nothing. */
    if (status == UNIQD_E_NOMEM && !job->task.plan && job->task.next <= job->task.step_length)
        job->task.has_begun = false;
    const bool may_start_over = status == UNIQD_E_NOMEM && job->device->backend->is_gpu &&
                                !task_has_spoiled_input(&job->task);
    if (job->status == UNIQD_OK && may_start_over &&
        (job->phase == JOB_STARTS_OVER || prepare_retry(job)))
        job->phase = JOB_STARTS_OVER;
    else job_fail(job, status, error);
}
