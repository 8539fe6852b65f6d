#include "daemon/rpc/submit.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/sched/lifecycle.h"
#include "daemon/sched/source.h"
#include "proto/model/names.h"
#include "proto/model/rules.h"
#include "proto/util/error.h"
#include "proto/wire/plain.h"

static void add_lock(struct job *job, struct buffer *buffer, bool writes) {
    struct buffer_lock *lock = job->locks;
    while (lock < job->locks + job->lock_count && lock->buffer != buffer) lock++;
    if (lock == job->locks + job->lock_count)
        job->locks[job->lock_count++] =
            (struct buffer_lock){buffer_ref(buffer), .spoil_count = buffer->spoil_count};
    lock->ticket.writes |= writes;
}

/* Its keys move as it grows, so the job finds them once it has its lock. */
static uniqd_status resolve_set(struct job *job, enum role role, struct buffer *buffer,
                                uniqd_error *err) {
    TRY(key_set_check_use(&buffer->set, &job->spec, role, err));
    add_lock(job, buffer, role == ROLE_SET);
    job->set = buffer;
    const uniqd_place place = buffer->location->backend->is_gpu ? UNIQD_ON_GPU : UNIQD_ON_CPU;
    if (place == UNIQD_ON_GPU) job->locations[role] = buffer->location;
    if (!job_required_device(job)) return UNIQD_OK;
    if (job->spec.on == UNIQD_ON_AUTO) job->spec.on = place;
    if (job->spec.on == place) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID,
                     "a job runs where its set is, which is the place %s, not %s",
                     place_name(place), place_name(job->spec.on));
}

static uniqd_status resolve_handle(struct job *job, enum role role, uniqd_error *err) {
    uniqd_array *array = job_field(&job->spec, role);
    struct buffer *buffer;
    TRY(handle_find(&job->request->connection->handles, array->handle, &buffer, err));
    if (buffer_is_set(buffer)) return resolve_set(job, role, buffer, err);
    TRY(job_check_range(array, role, buffer->bytes, "its handle's memory", err));
    if (role_is_written(role) && !buffer->writable)
        return error_set(err, UNIQD_E_INVALID, "%s lies in %s", role_name(role),
                         buffer->kind == BUFFER_SHARED ? "read-only shared memory"
                                                       : "a named array, which is read-only");
    add_lock(job, buffer, role_is_written(role));
    if (buffer->location->backend->is_gpu) job->locations[role] = buffer->location;
    if (buffer->kind == BUFFER_VIEW) TRY(source_find(job, role, view_of(buffer), err));
    array->handle = 0;
    array->data = buffer->data;
    return UNIQD_OK;
}

static uniqd_status resolve_returned(struct job *job, enum role role, uint64_t *capacity,
                                     uniqd_error *err) {
    uniqd_array *array = job_field(&job->spec, role);
    const uint64_t bytes = array_bytes(array);
    if (bytes > *capacity)
        return error_set(err, UNIQD_E_LIMIT,
                         "%s has room for %" PRIu64 " bytes, but a reply's payload has %" PRIu64
                         " left; give it a handle",
                         role_name(role), bytes, *capacity);
    *capacity -= bytes;
    TRY(request_charge(job->request, bytes, "the reply", err));
    array->offset = 0;
    job->returned_roles |= 1U << role;
    array->data = job->returned[role] = malloc(MAX(bytes, 1));
    if (array->data) return UNIQD_OK;
    return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for a reply");
}

static uniqd_status resolve_arrays(struct job *job, const struct frame *frame, uniqd_error *err) {
    uint64_t reply_capacity = job->request->connection->transport->max_payload;
    FOR_EACH_ROLE_IN (role, job->roles) {
        const uniqd_array *array = job_field(&job->spec, role);
        if (array->handle) {
            TRY(resolve_handle(job, role, err));
        } else if (array->named) {
            TRY(source_find(job, role, NULL, err));
        } else if (role_is_written(role)) {
            TRY(resolve_returned(job, role, &reply_capacity, err));
        } else {
            TRY(job_check_range(array, role, frame->payload_size, "the payload", err));
            job_field(&job->spec, role)->data = frame->payload;
        }
    }
    return job_check_overlap(&job->spec, job->roles, err);
}

static uniqd_status prepare(struct job *job, const Uniqd__Job *message, const struct frame *frame,
                            uniqd_error *err) {
    TRY(message ? job_decode(message, &job->spec, &job->parts, err)
                : plain_job_decode(job->request->frame, &job->spec, &job->parts.allocations, err));
    if (message) TRY(job_validate(&job->spec, err));
    if (job->parts.allocations)
        TRY(request_charge(job->request, job_parts_size(&job->parts), "the request", err));
    job->roles = job_roles(&job->spec);
    TRY(resolve_arrays(job, frame, err));
    return job_task_open(job, err);
}

uniqd_status job_submit(struct request *request, const Uniqd__Job *message,
                        const struct frame *frame, uniqd_error *err) {
    struct scheduler *scheduler = &services_of(request->connection)->scheduler;
    struct job *job = job_new(&scheduler->context, request);
    if (!job) return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for another job");
    const uniqd_status status = prepare(job, message, frame, err);
    if (status == UNIQD_OK) scheduler_add(scheduler, job);
    else job_discard(job);
    return status;
}
