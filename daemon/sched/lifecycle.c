#include "daemon/sched/lifecycle.h"

#include "daemon/sched/bindings.h"
#include "daemon/sched/host_copies.h"
#include "daemon/sched/named_set.h"
#include "daemon/sched/placement.h"
#include "daemon/sched/source.h"
#include "kernels/expr/program.h"
#include "proto/model/names.h"
#include "proto/util/error.h"

static void close_task(void *task) { task_close(task); }

static void job_task_close(struct job *job) {
    sources_unbind(job);
    named_set_unbind(job);
    if (!job->scratch.user) {
        task_close(&job->task);
        return;
    }
    defer_free(job->device->loop, &job->device->allocator, close_task, &job->task,
               sizeof job->task);
    job->task = (struct task){0};
    charge_release(&job->scratch);
}

static void init_task(struct job *job, struct predicate predicate) {
    static struct backend *const on_host[ROLE_COUNT];
    task_init(&job->task, &job->spec, on_host, predicate);
    job->task.child_gpus = job->child_gpus;
    FOR_EACH_BINDING (binding, job)
        if (binding->location) binding_publish(job, binding);
}

static uniqd_status open_and_place(struct job *job, struct predicate predicate, uniqd_error *err) {
    sources_locate(job);
    init_task(job, predicate);
    if (predicate.program)
        TRY(request_charge(job->request, program_facts(predicate.program).memory_bytes,
                           "the compiled expression", err));
    return place_job(job->context->devices, job, err);
}

void job_task_reset(struct job *job) {
    const struct predicate predicate = task_take_predicate(&job->task);
    job_task_close(job);
    init_task(job, predicate);
}

static void parse(struct work_item *item) {
    struct job *job = CONTAINER_OF(item, struct job, parsing.item);
    job->parsing.status = task_lower(&job->spec, &job->parsing.predicate, &job->parsing.error);
}

static void after_parse(struct work_item *item) {
    struct job *job = CONTAINER_OF(item, struct job, parsing.item);
    struct parsing *parsing = &job->parsing;
    if (parsing->status == UNIQD_OK)
        parsing->status = open_and_place(job, parsing->predicate, &parsing->error);
    if (parsing->status != UNIQD_OK) job_fail(job, parsing->status, &parsing->error);
    if (job->status == UNIQD_OK) job_pin_arrays(job);
    job->phase = JOB_UNREADY;
    job->context->on_change(job);
}

uniqd_status job_task_open(struct job *job, uniqd_error *err) {
    if (task_lowers_quickly(&job->spec)) {
        struct predicate predicate;
        TRY(task_lower(&job->spec, &predicate, err));
        return open_and_place(job, predicate, err);
    }
    /* It takes its place in its arrays' order now, and waits on the CPU for a device. */
    init_task(job, (struct predicate){0});
    job_move(job, devices_cpu(job->context->devices));
    job->phase = JOB_AWAITS_PARSE;
    job->parsing.item = (struct work_item){.run = parse, .done = after_parse};
    work_start(&job->parsing.item, job->user, WORK_PARSE);
    return UNIQD_OK;
}

static void release_resources(struct job *job) {
    job_task_close(job);
    unplace_job(job);
    FOR_EACH_SOURCE (source, job) view_close(&source->view);
    FOR_EACH_LOCK (lock, job) buffer_unref(lock->buffer);
}

void job_discard(struct job *job) {
    release_resources(job);
    job_free(job);
}

/* Gives a part for each role at most, since it moves a zip's columns up to each other. */
static size_t gather_returned(struct job *job, const uniqd_result *result,
                              struct iovec payload[ROLE_COUNT]) {
    size_t parts = 0;
    enum role latest = ROLE_COUNT;
    FOR_EACH_BINDING (binding, job) {
        if (!binding->is_returned) continue;
        char *data = job->returned + binding->array->offset;
        const size_t bytes =
            job_written(&job->spec, result, binding->role) * element_size(binding->array);
        if (!parts || binding->role != latest) {
            payload[parts++] = (struct iovec){data, bytes};
        } else {
            struct iovec *part = &payload[parts - 1];
            memmove((char *)part->iov_base + part->iov_len, data, bytes);
            part->iov_len += bytes;
        }
        latest = binding->role;
    }
    return parts;
}

static void reply_with_result(struct job *job, uniqd_status status, const uniqd_result *result) {
    struct iovec payload[ROLE_COUNT];
    const size_t parts = job->returned ? gather_returned(job, result, payload) : 0;
    job->device->jobs_done++;
    request_reply_with_result(job->request, status, &job->error, result, payload, parts);
}

/* Leaves any message in the job. */
static uniqd_status outcome_of(struct job *job, uniqd_result *result) {
    for (unsigned i = 0; i < job->lock_count && job->status == UNIQD_OK; i++)
        job->status = memfd_check_map(&job->locks[i].buffer->shared.map, &job->error);
    if (job->status == UNIQD_OK) job->status = sources_check(job, &job->error);
    if (job->status == UNIQD_OK) return task_result(&job->task, result, &job->error);
    if (!task_has_spoiled_input(&job->task)) return job->status;
    FOR_EACH_LOCK (lock, job) lock->buffer->spoil_count += lock->ticket.writes;
    const uniqd_error cause = job->error;
    error_format(&job->error, "%s stopped midway, so the array's contents are undefined: %s",
                 operation_name(job->spec.operation), cause.message);
    return job->status;
}

void job_finish(struct job *job, uint64_t now) {
    LIST_REMOVE(job, of_connection);
    uniqd_result result = {0};
    const uniqd_status status = outcome_of(job, &result);
    if (status == UNIQD_OK && job->set) {
        task_commit(&job->task);
        buffer_charge_set(job->set);
    }
    host_copies_release(job);
    FOR_EACH_LOCK (lock, job) rwlock_release(&lock->buffer->lock, &lock->ticket);
    metrics_count_job(job->context->metrics, job->spec.operation, job->device->backend->is_gpu,
                      status, now - job->arrived_us);
    release_resources(job);
    if (job->status == UNIQD_OK) reply_with_result(job, status, &result);
    else request_answer(job->request, status, &job->error);
    for (struct request *cancel = job->cancellers, *next; cancel; cancel = next) {
        next = cancel->next;
        cancel->connection->waiting_cancels--;
        request_answer(cancel, UNIQD_OK, NULL);
    }
    job_free(job);
}
