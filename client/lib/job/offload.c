#include "client/lib/job/offload.h"

#include <stdlib.h>

#include "proto/model/names.h"
#include "proto/model/overlap.h"
#include "proto/util/error.h"
#include "proto/wire/codec.h"

/* Sending */

static void on_job_reply(struct channel_request *request, struct frame *reply) {
    struct call *call = CONTAINER_OF(request, struct call, request);
    if (reply) {
        call->result = result_decode(((const Uniqd__Reply *)reply->message)->result);
        const uniqd_status status = transfer_payload_outputs(call, reply, &request->error);
        if (status != UNIQD_OK) request->status = status;
    }
    /* A submitted job may be collected much later. */
    if (!call->is_awaited) call_unlock(call);
    if (call->on_reply) call->on_reply(call);
}

/* Whether the daemon would write any output where it lies, and not a copy of it. */
static bool writes_directly(const struct call *call) {
    FOR_EACH_CALL_LEAF (leaf, call)
        if (role_is_written(leaf.role) && !call_must_copy(call, &leaf)) return true;
    return false;
}

uniqd_status offload_commit(struct call *call, uniqd_error *err) {
    if (!call->is_optional || (call->is_awaited && !writes_directly(call))) return UNIQD_OK;
    TRY(rpc_confirm_alive(&call->client->channel, call->request.deadline, err));
    if (call->client->channel.generation != call->generation) return UNIQD_E_AGAIN;
    call->request.deadline.is_optional = false;
    return UNIQD_OK;
}

uniqd_status offload_check_link(const struct call *call, uniqd_status status) {
    if (call->client->channel.generation == call->generation || status == UNIQD_E_CANCELLED)
        return status;
    return deadline_has_expired(call->request.deadline) ? UNIQD_E_DEADLINE : UNIQD_E_AGAIN;
}

uniqd_status offload_send(struct call *call, uniqd_error *err) {
    uniqd_job wire = call->job;
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_JOB);
    outgoing.job = &wire;
    call->request.on_complete = on_job_reply;
    struct request_buffers buffers = {0};
    uniqd_status status = offload_check_link(call, transfer_inputs(call, &outgoing, &buffers, err));
    if (status == UNIQD_OK) status = offload_commit(call, err);
    if (status == UNIQD_OK)
        status = rpc_send_job(&call->client->channel, &call->request, &outgoing, err);
    call->was_sent |= status == UNIQD_OK;
    free(buffers.children);
    free(buffers.payload);
    return status;
}

uniqd_status offload_start(struct call *call, uniqd_status (*attempt)(struct call *, uniqd_error *),
                           uniqd_error *err) {
    if (deadline_has_expired(call->request.deadline)) return UNIQD_E_DEADLINE;
    struct deadline deadline = call->request.deadline;
    deadline.is_optional |= call->is_optional;
    call->request.deadline = deadline;
    struct attempts attempts = {0};
    while (rpc_next_attempt(&attempts, &call->client->channel, deadline, err)) {
        call->request.deadline = deadline; /* undoes offload_commit() */
        attempts.status = attempt(call, err);
        if (attempts.status != UNIQD_OK) transfer_close(call);
    }
    return attempts.status;
}

/* Finishing */

void offload_cancel(const struct call *call, struct deadline deadline) {
    if (!call->request.in_flight) return;
    rpc_attempt(&call->client->channel,
                outgoing_with_id(UNIQD__REQUEST__KIND_CANCEL, call->request.id), deadline, NULL,
                NULL);
}

/* Cancels the job if should_stop() says so. */
static void await_reply(struct call *call) {
    struct channel *channel = &call->client->channel;
    struct channel_request *request = &call->request;
    if (!request->in_flight) return;
    /* The daemon enforces the deadline, and must release the arrays before this returns. */
    const struct deadline until_stopped = {NO_DEADLINE, .stoppable = request->deadline.stoppable};
    uniqd_error why;
    if (channel_await(channel, request, until_stopped, NO_DEADLINE, &why) == UNIQD_OK) return;
    /* Overdue from the start, so that a hung daemon is detected. */
    offload_cancel(call, (struct deadline){now_us(), .is_optional = request->deadline.is_optional});
    channel_join(channel, request);
    /* Report it as cancelled, unless the program must learn what became of an input or a set
     * that was written, or of memory that a lost daemon may yet write. */
    const bool must_tell = request->deadline.is_optional
                               ? status_has_result(request->status) && call->is_in_place
                               : request->status == UNIQD_E_LOST || job_is_irreversible(&call->job);
    if (!must_tell)
        request->status = error_set(&request->error, UNIQD_E_CANCELLED, "%s", why.message);
    call->is_optional = false;
}

static void fetch_outputs(struct call *call) {
    uniqd_error why;
    const uniqd_status status = transfer_staged_outputs(call, &why);
    if (status == UNIQD_OK) return;
    /* Part of an output may have overwritten the input, or the set has the keys. */
    const bool is_spoiled = job_is_irreversible(&call->job);
    const bool is_lost = is_spoiled || call->client->channel.generation != call->generation;
    if (is_spoiled) call->is_optional = false;
    call->request.status = is_lost && status != UNIQD_E_CANCELLED ? UNIQD_E_LOST : status;
    error_format(&call->request.error, "the output could not be fetched: %s", why.message);
}

/* Describes the failure in terms of the job as the program gave it. */
static void explain(struct call *call) {
    struct channel_request *request = &call->request;
    if (request->status == UNIQD_E_DEADLINE) task_overdue(&call->job, &request->error);
    if (request->status != UNIQD_E_LOST || !call->is_in_place) return;
    const uniqd_error cause = request->error;
    error_format(&request->error, "%s ran in place, so the array's contents are undefined; %s",
                 operation_name(call->job.operation), cause.message);
}

uniqd_status offload_finish(struct call *call, uniqd_error *err) {
    const struct channel_request *request = &call->request;
    await_reply(call);
    if (!call->is_finished) {
        call->is_finished = true;
        if (status_has_result(request->status)) fetch_outputs(call);
        explain(call);
        transfer_close(call);
        call_close(call);
    }
    if (request->status != UNIQD_OK && err) *err = request->error;
    return request->status;
}
