#include "daemon/rpc/submit.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdlib.h>

#include "daemon/rpc/child_lists.h"
#include "daemon/sched/bindings.h"
#include "daemon/sched/lifecycle.h"
#include "daemon/sched/source.h"
#include "proto/model/names.h"
#include "proto/model/overlap.h"
#include "proto/model/rules.h"
#include "proto/util/error.h"
#include "proto/wire/plain.h"

/* Its keys move as it grows, so the job finds them once it has its lock. */
static uniqd_status resolve_set(struct job *job, struct binding *binding, struct buffer *buffer,
                                uniqd_error *err) {
    if (binding->index != NO_PARENT)
        return error_set(err, UNIQD_E_INVALID, "%s is a set, which cannot be part of another array",
                         binding_name(binding).text);
    TRY(key_set_check_use(&buffer->set, &job->spec, binding->role, err));
    binding_lock(job, binding, buffer, binding->role == ROLE_SET);
    job->set = buffer;
    const uniqd_place place = binding->location ? UNIQD_ON_GPU : UNIQD_ON_CPU;
    if (!job_required_device(job)) return UNIQD_OK;
    if (job->spec.on == UNIQD_ON_AUTO) job->spec.on = place;
    if (job->spec.on == place) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID,
                     "a job runs where its set is, which is the place %s, not %s",
                     place_name(place), place_name(job->spec.on));
}

static uniqd_status resolve_handle(struct job *job, struct binding *binding, uniqd_error *err) {
    uniqd_array *array = binding->array;
    struct buffer *buffer;
    TRY(handle_find(&job->request->connection->handles, array->handle, &buffer, err));
    if (buffer_is_set(buffer)) return resolve_set(job, binding, buffer, err);
    TRY(binding_check_range(binding, buffer->bytes, "its handle's memory", err));
    if (role_is_written(binding->role) && !buffer->writable)
        return error_set(err, UNIQD_E_INVALID, "%s lies in %s", binding_name(binding).text,
                         buffer->kind == BUFFER_SHARED ? "read-only shared memory"
                                                       : "a named array, which is read-only");
    binding_lock(job, binding, buffer, role_is_written(binding->role));
    if (buffer->kind == BUFFER_VIEW) TRY(source_find(job, binding, view_of(buffer), err));
    array->handle = 0;
    array->data = buffer->data;
    return UNIQD_OK;
}

/* The outputs that go back in the reply share one block, in which each is aligned. */
struct reply_layout {
    uint64_t capacity; /* what the payload has left */
    uint64_t bytes;
    bool has_outputs;
};

static uniqd_status resolve_returned(struct job *job, struct binding *binding,
                                     struct reply_layout *reply, uniqd_error *err) {
    const uint64_t bytes = array_bytes(binding->array);
    if (bytes > reply->capacity)
        return error_set(err, UNIQD_E_LIMIT,
                         "%s has room for %" PRIu64 " bytes, but a reply's payload has %" PRIu64
                         " left; give it a handle",
                         binding_name(binding).text, bytes, reply->capacity);
    reply->capacity -= bytes;
    binding->array->offset = reply->bytes;
    reply->bytes += round_up(bytes, alignof(max_align_t));
    binding->is_returned = reply->has_outputs = true;
    return request_charge(job->request, bytes, "the reply", err);
}

static uniqd_status allocate_returned(struct job *job, uint64_t bytes, uniqd_error *err) {
    job->returned = malloc(MAX(bytes, 1));
    if (!job->returned)
        return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for a reply");
    FOR_EACH_BINDING (binding, job)
        if (binding->is_returned) binding->array->data = job->returned;
    return UNIQD_OK;
}

static uniqd_status resolve_arrays(struct job *job, const struct frame *frame, uniqd_error *err) {
    struct reply_layout reply = {.capacity = job->request->connection->transport->max_payload};
    FOR_EACH_BINDING (binding, job) {
        if (binding->array->handle) {
            TRY(resolve_handle(job, binding, err));
        } else if (binding->array->named) {
            TRY(source_find(job, binding, NULL, err));
        } else if (role_is_written(binding->role)) {
            TRY(resolve_returned(job, binding, &reply, err));
        } else {
            TRY(binding_check_range(binding, frame->payload_size, "the payload", err));
            binding->array->data = frame->payload;
        }
    }
    if (reply.has_outputs) TRY(allocate_returned(job, reply.bytes, err));
    return job_check_overlap(&job->spec, job->roles, err);
}

static uniqd_status decode(struct job *job, const Uniqd__Job *message, uniqd_error *err) {
    if (!message)
        return plain_job_decode(job->request->frame, &job->spec, &job->parts.allocations, err);
    if (message->children && message->children->list)
        TRY(child_list_take(job->request->connection, message->children->list, &job->parts, err));
    TRY(job_decode(message, &job->spec, &job->parts, err));
    TRY(job_validate(&job->spec, err));
    if (job->spec.operation != UNIQD_OP_COPY || !array_has_text(&job->spec.input)) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "copy a zip with text one child at a time");
}

static uniqd_status prepare(struct job *job, const Uniqd__Job *message, const struct frame *frame,
                            uniqd_error *err) {
    TRY(decode(job, message, err));
    if (job->parts.allocations || job->parts.children)
        TRY(request_charge(job->request, job_parts_size(&job->parts), "the request", err));
    job->roles = job_roles(&job->spec);
    TRY(bindings_list(job, err));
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
