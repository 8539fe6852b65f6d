#include "daemon/sched/finish.h"

#include "daemon/sched/job_task.h"
#include "daemon/sched/placement.h"
#include "daemon/sched/source.h"
#include "proto/model/names.h"
#include "proto/util/error.h"

static void release_resources(struct job *job) {
    job_task_close(job);
    unplace_job(job);
    FOR_EACH_SOURCE (role, job) view_close(&job->sources[role].view);
    FOR_EACH_LOCK (lock, job) buffer_unref(lock->buffer);
}

void job_discard(struct job *job) {
    release_resources(job);
    job_free(job);
}

static void reply_with_result(struct job *job, uniqd_status status, const uniqd_result *result) {
    struct iovec payload[ROLE_COUNT];
    size_t parts = 0;
    FOR_EACH_ROLE_IN (role, job->returned_roles) {
        const size_t size = element_size(job_array(&job->spec, role));
        payload[parts++] =
            (struct iovec){job->returned[role], job_written(&job->spec, result, role) * size};
    }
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
