#include "daemon/sched/job.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>

#include "proto/model/names.h"
#include "proto/util/error.h"

/* Jobs are recycled, being too large for malloc()'s thread cache, and a free one is poisoned. */
struct job *job_new(struct job_context *context, struct request *request) {
    struct job *job =
        context->free_count ? context->free_list[--context->free_count] : calloc(1, sizeof *job);
    if (!job) return NULL;
    ASAN_UNPOISON_MEMORY_REGION(job, sizeof *job);
    memset(job, 0, offsetof(struct job, spec));
    job->context = context;
    job->request = request;
    job->user = request->connection->user;
    job->bindings = job->own.bindings;
    job->locks = job->own.locks;
    job->sources = job->own.sources;
    return job;
}

void job_free(struct job *job) {
    struct job_context *context = job->context;
    free(job->returned);
    job_parts_free(&job->parts);
    if (context->free_count == MAX_FREE_JOBS) {
        free(job);
        return;
    }
    context->free_list[context->free_count++] = job;
    ASAN_POISON_MEMORY_REGION(job, sizeof *job);
}

void job_fail(struct job *job, uniqd_status status, const uniqd_error *error) {
    if (job->status != UNIQD_OK) return;
    job->status = status;
    job->error = *error;
}

void job_pin_arrays(struct job *job) {
    if (!job->device->backend->is_gpu) return;
    FOR_EACH_LOCK (lock, job) buffer_pin_for(lock->buffer, job->device);
}

void job_interrupt(struct job *job, enum stop_mode mode, uniqd_status status,
                   const uniqd_error *error) {
    if (job->has_ended) return;
    job->was_spared = mode == SPARE_IN_PLACE && task_must_finish(&job->task);
    if (job->was_spared) return;
    job_fail(job, status, error);
    job->context->on_change(job);
}

void job_cancel(struct job *job, enum stop_mode mode, const char *why) {
    uniqd_error error;
    error_format(&error, "%s was cancelled: %s", operation_name(job->spec.operation), why);
    job_interrupt(job, mode, UNIQD_E_CANCELLED, &error);
}

void job_cancel_for(struct job *job, struct request *canceller, enum stop_mode mode,
                    const char *why) {
    canceller->next = job->cancellers;
    job->cancellers = canceller;
    canceller->connection->waiting_cancels++;
    job_cancel(job, mode, why);
}

bool job_has_reachable_output(const struct job *job) {
    FOR_EACH_LOCK (lock, job) {
        const struct buffer *buffer = lock->buffer;
        if (lock->ticket.writes && (buffer->references > 1 || buffer_is_clients(buffer)))
            return true;
    }
    return false;
}
