#include "daemon/job.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/placement.h"
#include "daemon/server.h"
#include "proto/codec.h"
#include "proto/error.h"
#include "proto/names.h"

static struct server *server_of(const struct job *job) { return job->envelope->connection->server; }

static void close_task(uv_work_t *work) {
    task_close(&CONTAINER_OF(work, struct job, closing)->task);
}

static void after_close(uv_work_t *work, int status) {
    free(CONTAINER_OF(work, struct job, closing));
}

static void job_free(struct job *job, uv_loop_t *loop) {
    unplace_job(job);
    for (unsigned i = 0; i < job->hold_count; i++) buffer_unref(job->holds[i].buffer);
    FOR_EACH_ROLE (role) free(job->returned[role]);
    job_parts_free(job->parts);
    if (job->scratch_charged) {
        device_refund(job->device, job->scratch_charged);
        uv_queue_work(loop, &job->closing, close_task, after_close);
    } else {
        task_close(&job->task);
        free(job);
    }
}

uniqd_status job_charge_scratch(struct job *job, uniqd_error *err) {
    /* In whole pages, as the device counts, so that the parts add up to the refund. */
    const uint64_t wanted = round_up(task_scratch_wanted(&job->task), CHARGE_UNIT);
    if (wanted <= job->scratch_charged) return UNIQD_OK;
    TRY(device_charge(job->device, "the job's scratch", wanted - job->scratch_charged, err));
    job->scratch_charged = wanted;
    return UNIQD_OK;
}

static void on_claim_granted(struct claim *claim) {
    struct job *job = claim->owner;
    if (--job->claims_awaited == 0) scheduler_update(&server_of(job)->scheduler, job);
}

static void hold_buffer(struct job *job, struct buffer *buffer, bool writes) {
    struct hold *hold = job->holds;
    while (hold < job->holds + job->hold_count && hold->buffer != buffer) hold++;
    if (hold == job->holds + job->hold_count)
        job->holds[job->hold_count++] =
            (struct hold){buffer_ref(buffer), {.on_granted = on_claim_granted, .owner = job}};
    hold->claim.writes |= writes;
}

static uniqd_status check_range(const uniqd_array *array, enum role role, uint64_t available,
                                const char *where, uniqd_error *err) {
    if (array_fits(array, available)) return UNIQD_OK;
    const struct span span = array_span(array);
    return error_set(err, UNIQD_E_INVALID,
                     "%s is out of range: it needs %" PRIu64 " bytes from offset %" PRId64
                     ", but %s has %" PRIu64,
                     role_name(role), (uint64_t)(span.high - span.low),
                     (int64_t)array->offset + span.low, where, available);
}

static uniqd_status resolve_handle(struct job *job, enum role role, struct device **home,
                                   uniqd_error *err) {
    uniqd_array *array = job_slot(&job->spec, role);
    struct buffer *buffer;
    TRY(handle_find(job->envelope->connection, array->handle, &buffer, err));
    TRY(check_range(array, role, buffer->bytes, "its handle's memory", err));
    if (role_is_written(role) && !buffer->writable)
        return error_set(err, UNIQD_E_INVALID, "%s lies in read-only shared memory",
                         role_name(role));
    hold_buffer(job, buffer, role_is_written(role));
    if (buffer->home->backend->is_gpu) *home = buffer->home;
    array->handle = 0;
    array->data = buffer->data;
    return UNIQD_OK;
}

static uniqd_status resolve_returned(struct job *job, enum role role, uint64_t *room,
                                     uniqd_error *err) {
    uniqd_array *array = job_slot(&job->spec, role);
    const uint64_t bytes = array_bytes(array);
    if (bytes > *room)
        return error_set(err, UNIQD_E_LIMIT,
                         "%s has room for %" PRIu64 " bytes, but a reply's payload has %" PRIu64
                         " left; give it a handle",
                         role_name(role), bytes, *room);
    *room -= bytes;
    array->offset = 0;
    array->data = job->returned[role] = malloc(MAX(bytes, 1));
    if (array->data) return UNIQD_OK;
    return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for a reply");
}

static uniqd_status resolve_arrays(struct job *job, const struct frame *frame,
                                   struct device *homes[ROLE_COUNT], uniqd_error *err) {
    uint64_t reply_room = job->envelope->connection->transport->max_payload;
    FOR_EACH_ROLE (role) {
        const uniqd_array *array = job_array(&job->spec, role);
        if (!array) continue;
        if (array->handle) {
            TRY(resolve_handle(job, role, &homes[role], err));
        } else if (role_is_written(role)) {
            TRY(resolve_returned(job, role, &reply_room, err));
        } else {
            TRY(check_range(array, role, frame->payload_size, "the payload", err));
            job_slot(&job->spec, role)->data = frame->payload;
        }
    }
    return job_check_overlap(&job->spec, err);
}

static uniqd_status prepare(struct job *job, const Uniqd__Job *message, const struct frame *frame,
                            uniqd_error *err) {
    struct device *homes[ROLE_COUNT] = {0};
    TRY(job_decode(message, &job->spec, &job->parts, err));
    TRY(resolve_arrays(job, frame, homes, err));
    struct backend *gpus[ROLE_COUNT];
    FOR_EACH_ROLE (role) gpus[role] = homes[role] ? homes[role]->backend : NULL;
    TRY(task_open(&job->task, &job->spec, gpus, err));
    TRY(place_job(&server_of(job)->devices, job, homes, err));
    return task_place(&job->task, job->device->backend, err);
}

uniqd_status job_submit(struct envelope *envelope, const Uniqd__Job *message,
                        const struct frame *frame, uniqd_error *err) {
    struct job *job = calloc(1, sizeof *job);
    if (!job) return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for another job");
    job->envelope = envelope;
    const uniqd_status status = prepare(job, message, frame, err);
    if (status != UNIQD_OK) {
        job_free(job, &server_of(job)->loop);
        return status;
    }

    LIST_INSERT_HEAD(&envelope->connection->jobs, job, of_connection);
    job->claims_awaited = job->hold_count;
    scheduler_add(&server_of(job)->scheduler, job);
    /* All of a job's claims are queued at once, so two jobs can never wait for each other. */
    for (struct hold *hold = job->holds; hold < job->holds + job->hold_count; hold++) {
        if (job->device->backend->is_gpu) buffer_pin_for(hold->buffer, job->device->backend);
        claim_add(&hold->buffer->claims, &hold->claim);
    }
    return UNIQD_OK;
}

void job_cancel(struct job *job, const char *why) {
    uniqd_error error;
    error_format(&error, "%s was cancelled: %s", operation_name(job->spec.operation), why);
    scheduler_interrupt(&server_of(job)->scheduler, job, UNIQD_E_CANCELLED, &error);
}

static void reply_with_result(struct job *job) {
    uniqd_result result;
    const uniqd_status status = task_result(&job->task, &result, &job->error);
    struct iovec payload[ROLE_COUNT];
    size_t parts = 0;
    FOR_EACH_ROLE (role) {
        if (!job->returned[role]) continue;
        const size_t size = element_size(job_array(&job->spec, role));
        payload[parts++] =
            (struct iovec){job->returned[role], job_written(&job->spec, &result, role) * size};
    }
    Uniqd__Result message;
    result_encode(&result, &message);
    Uniqd__Reply reply = UNIQD__REPLY__INIT;
    reply.kind_case = UNIQD__REPLY__KIND_RESULT;
    reply.result = &message;
    job->device->jobs_done++;
    envelope_reply(job->envelope, status, &job->error, &reply, payload, parts);
}

static void reply_with_failure(struct job *job) {
    uniqd_error error = job->error;
    if (task_has_spoiled_input(&job->task))
        error_format(&error, "%s stopped midway, so the array's contents are undefined: %s",
                     operation_name(job->spec.operation), job->error.message);
    envelope_answer(job->envelope, job->status, &error);
}

void job_finish(struct job *job) {
    uv_loop_t *loop = &server_of(job)->loop;
    LIST_REMOVE(job, of_connection);
    for (struct hold *hold = job->holds; hold < job->holds + job->hold_count; hold++)
        claim_drop(&hold->buffer->claims, &hold->claim);
    if (job->status == UNIQD_OK) reply_with_result(job);
    else reply_with_failure(job);
    for (struct envelope *cancel = job->cancellers, *next; cancel; cancel = next) {
        next = cancel->next;
        cancel->connection->waiting_cancels--;
        envelope_answer(cancel, UNIQD_OK, NULL);
    }
    job_free(job, loop);
}
