#include "client/lib/job/call.h"

#include <inttypes.h>

#include "client/lib/job/array_locks.h"
#include "client/lib/job/client.h"
#include "client/lib/job/device_arrays.h"
#include "client/lib/job/placement.h"
#include "client/lib/memory/embedded.h"
#include "client/lib/memory/range_lock.h"
#include "kernels/task.h"
#include "proto/model/names.h"
#include "proto/model/rules.h"
#include "proto/util/error.h"
#include "proto/wire/codec.h"

/* Finding the arrays */

/* An array with one of the client's own handles becomes a view of the memory behind it. */
static uniqd_status find_home(struct call *call, enum role role, uniqd_error *err) {
    uniqd_array *array = job_field(&call->job, role);
    if (array->named) return client_needs_daemon(call->client, "a named array", err);
    if (array->handle & DAEMON_HANDLE_BIT && !client_is_embedded(call->client)) return UNIQD_OK;
    struct regions *regions = &call->client->regions;
    call->homes[role] = region_hold(regions, array);
    if (!call->homes[role] && !array->handle && !array->stream)
        TRY(region_hold_foreign(regions, array, &call->homes[role], err));
    const struct region *home = call->homes[role];
    if (home && home->shared) call->shared_roles |= 1U << role;
    if (!array->handle) return UNIQD_OK;
    if (!home) return client_unknown_handle(call->client, array->handle, err);
    if (!array_fits(array, home->bytes)) {
        const struct span span = array_span(array);
        return error_set(err, UNIQD_E_INVALID,
                         "%s is out of range: it needs bytes %" PRId64 " to %" PRId64
                         " of %" PRIu64,
                         role_name(role), (int64_t)array->offset + span.low,
                         (int64_t)array->offset + span.high, home->bytes);
    }
    array->handle = 0;
    array->data = home->data;
    return UNIQD_OK;
}

void call_let_go(struct call *call) {
    if (call->locked_roles) array_locks_drop(call);
    if (call->devices) device_arrays_close(call);
    FOR_EACH_USED_ROLE (role, call) {
        struct region *home = call->homes[role];
        call->homes[role] = NULL;
        region_let_go(&call->client->regions, home, call->request.patience);
    }
}

bool call_has_plain_array(const struct call *call, enum role role) {
    const uniqd_array *array = job_array(&call->job, role);
    if (!array || array->handle || array->named || array->stream) return false;
    const struct region *home = call->homes[role];
    if (!home || home->memfd < 0) return true;
    /* The daemon takes numbers only at aligned offsets into a handle's memory. */
    return !array->record && (uintptr_t)array_start(array) % element_size(array);
}

/* Whether the daemon would write any output where it lies, and not a copy of it. */
static bool writes_directly(const struct call *call) {
    FOR_EACH_ROLE_IN (role, call->roles & WRITTEN_ROLES)
        if (!call_has_plain_array(call, role)) return true;
    return false;
}

/* Running */

static uniqd_status check_not_resident(const struct call *call, uniqd_error *err) {
    FOR_EACH_USED_ROLE (role, call)
        if (job_array(&call->job, role)->handle || job_array(&call->job, role)->named)
            return error_set(err, UNIQD_E_INVALID,
                             "%s is resident in the daemon, so the job cannot run in the caller",
                             role_name(role));
    return UNIQD_OK;
}

static uniqd_status run_in_time_left(struct call *call, struct task *task) {
    const uint64_t timeout_us = call->job.timeout_us, expiry = expiry_of(call->request.patience);
    if (expiry != NO_DEADLINE) {
        const uint64_t now = now_us();
        if (now >= expiry) return UNIQD_E_DEADLINE;
        call->job.timeout_us = expiry - now;
    }
    const uniqd_status status = embedded_run(&call->job, task, &call->result, &call->request.error);
    call->job.timeout_us = timeout_us;
    return status;
}

/* UNIQD_E_AGAIN if it is to follow another job to the daemon instead. Closes the task. */
static uniqd_status run_in_caller(struct call *call, struct task *task, uniqd_error *err) {
    struct channel *channel = &call->client->channel;
    uniqd_status status = check_not_resident(call, err);
    if (status == UNIQD_OK && call->shared_roles && !call->is_chunk)
        status = array_locks_take(call, true, placement_may_follow(call), err);
    channel_unlock(channel);
    if (status == UNIQD_OK) call->request.status = run_in_time_left(call, task);
    if (call->locked_roles) array_locks_drop(call);
    task_close(task);
    channel_lock(channel);
    return status;
}

static void take_answer(struct request *request, struct frame *reply) {
    struct call *call = CONTAINER_OF(request, struct call, request);
    if (reply) {
        call->result = result_decode(((const Uniqd__Reply *)reply->message)->result);
        const uniqd_status status = routes_take_payload(call, reply, &request->error);
        if (status != UNIQD_OK) request->status = status;
    }
    /* Now, since a submitted job may be collected much later. */
    if (call->locked_roles && !call->is_awaited) array_locks_drop(call);
    if (call->on_answer) call->on_answer(call);
}

/* A job cannot be abandoned if a daemon that woke later would write the caller's memory, or once
 * it is submitted. Such a job goes only to a daemon that has just answered. */
static uniqd_status commit_if_need_be(struct call *call, uniqd_error *err) {
    struct patience *patience = &call->request.patience;
    if (!call->is_optional || (call->is_awaited && !writes_directly(call))) return UNIQD_OK;
    TRY(ask_for_sign_of_life(&call->client->channel, *patience, err));
    if (call->client->channel.generation != call->generation) return UNIQD_E_AGAIN;
    patience->is_optional = false;
    return UNIQD_OK;
}

static uniqd_status send_job(struct call *call, uniqd_error *err) {
    struct channel *channel = &call->client->channel;
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_JOB);
    uniqd_job wire;
    const uniqd_status status = routes_open(call, &wire, &outgoing, err);
    /* Whatever went with the link, the job itself did not. */
    if (channel->generation != call->generation && status != UNIQD_E_CANCELLED)
        return has_expired(call->request.patience) ? UNIQD_E_DEADLINE : UNIQD_E_AGAIN;
    if (status != UNIQD_OK) return status;
    wire.timeout_us = 0; /* the channel sets it */
    outgoing.job = &wire;
    TRY(commit_if_need_be(call, err));
    TRY(channel_send(channel, &call->request, &outgoing, err));
    call->was_sent = true;
    return UNIQD_OK;
}

static uniqd_status attempt_in_daemon(void *context, uniqd_error *err) {
    struct call *call = context;
    struct request *request = &call->request;
    call->generation = call->client->channel.generation;
    request->patience.is_optional |= call->is_optional;
    if (stream_is_needed(call)) {
        TRY(commit_if_need_be(call, err));
        call->was_sent = true;
        request->status = stream_copy(call->client, &call->job, request->patience, &call->result,
                                      &request->error);
        request->was_abandoned = request->status == UNIQD_E_LOST; /* as a chunk may have been */
        return request->status == UNIQD_E_AGAIN ? UNIQD_E_AGAIN : UNIQD_OK;
    }
    const uniqd_status status = send_job(call, err);
    routes_drop_payload(call);
    if (status != UNIQD_OK) routes_close(call);
    return status;
}

static uniqd_status start_in_daemon(struct call *call, uniqd_error *err) {
    if (call->shared_roles && !call->is_chunk) TRY(array_locks_take(call, false, false, err));
    if (has_expired(call->request.patience)) return UNIQD_E_DEADLINE;
    call->request.patience.is_optional |= call->is_optional;
    TRY(with_connection(&call->client->channel, call->request.patience, attempt_in_daemon, call,
                        err));
    /* Its inputs are copied by now, and its outputs are the library's until it is collected. */
    if (call->locked_roles && !call->is_awaited) array_locks_drop_copied(call);
    return UNIQD_OK;
}

static uniqd_status dispatch(struct call *call, uniqd_error *err) {
    FOR_EACH_USED_ROLE (role, call)
        if (job_field(&call->job, role)->stream && !call->devices)
            TRY(device_arrays_open(call, err));
    FOR_EACH_USED_ROLE (role, call) TRY(find_home(call, role, err));
    struct task task = {0};
    if (call->is_chunk ? call->job.on == UNIQD_ON_CALLER : placement_keeps_in_caller(call, &task)) {
        const uniqd_status status = run_in_caller(call, &task, err);
        if (status != UNIQD_E_AGAIN) return status;
        call->is_optional = true;
    }
    return start_in_daemon(call, err);
}

enum call_kind { CALL_AWAITED, CALL_DETACHED, CALL_CHUNK };

static uniqd_status start(struct call *call, uniqd_client *client, const uniqd_job *job,
                          struct patience patience, enum call_kind kind, uniqd_error *err) {
    *call = (struct call){.request = {.patience = patience, .on_end = take_answer},
                          .client = client,
                          .job = *job,
                          .roles = job_roles(job),
                          .is_chunk = kind == CALL_CHUNK,
                          .is_awaited = kind == CALL_AWAITED};
    const uniqd_status status = dispatch(call, err);
    if (call->locked_roles && !call->request.in_flight) array_locks_drop(call);
    /* An outcome, not a refusal: it is reported alike whether or not the job was sent. */
    if (status == UNIQD_E_DEADLINE) call->request.status = status;
    if (status == UNIQD_OK || status == UNIQD_E_DEADLINE) return UNIQD_OK;
    call_let_go(call);
    return status;
}

uniqd_status call_start(struct call *call, uniqd_client *client, const uniqd_job *job,
                        struct patience patience, uniqd_error *err) {
    const uniqd_status status = start(call, client, job, patience, CALL_DETACHED, err);
    if (!placement_may_take_back(call, status)) return status;
    uniqd_job here = *job;
    here.on = UNIQD_ON_CALLER;
    return start(call, client, &here, patience, CALL_DETACHED, err);
}

uniqd_status call_start_chunk(struct call *call, uniqd_client *client, const uniqd_job *job,
                              struct patience patience, uniqd_error *err) {
    return start(call, client, job, patience, CALL_CHUNK, err);
}

uniqd_status call_hold_input(struct call *call, uniqd_client *client, uniqd_array input,
                             struct patience patience, uniqd_error *err) {
    *call = (struct call){.request.patience = patience,
                          .client = client,
                          .job.input = input,
                          .roles = 1U << ROLE_INPUT};
    TRY(find_home(call, ROLE_INPUT, err));
    return array_locks_take(call, true, false, err);
}

void call_detach(struct call *call) {
    call->job.predicate = (uniqd_predicate){0};
    FOR_EACH_USED_ROLE (role, call) {
        uniqd_array *array = job_field(&call->job, role);
        if (!array->record) continue;
        call->opaque[role] = (uniqd_record){.size = array->record->size};
        array->record = &call->opaque[role];
    }
}

static uniqd_status check_job(const uniqd_job *job, uniqd_error *err) {
    TRY(job_validate(job, err));
    const unsigned roles = job_roles(job);
    FOR_EACH_ROLE_IN (role, roles)
        TRY(array_check_memory(job_array(job, role), role_name(role), err));
    return job_check_overlap(job, roles, err);
}

uniqd_status job_prepare(uniqd_client *client, const uniqd_job *job, uniqd_job *out,
                         uniqd_error *err) {
    TRY(read_sized(out, sizeof *out, job, "uniqd_job", err));
    TRY(check_job(out, err));
    /* A copy happens where its arrays are, whatever the client prefers for computing. */
    if (!out->on && out->operation != UNIQD_OP_COPY) out->on = client->on;
    if (!out->timeout_us) out->timeout_us = client->timeout_us;
    return client_check_place(client, out->on, err);
}

/* Finishing */

static void bring_outputs_home(struct call *call) {
    struct request *request = &call->request;
    uniqd_error why;
    const uniqd_status status = routes_bring_home(call, &why);
    if (status == UNIQD_OK) return;
    /* Some of it may have been written over the input, so the job cannot be run again. */
    const bool is_spoiled = job_is_in_place(&call->job);
    const bool is_lost = is_spoiled || call->client->channel.generation != call->generation;
    if (is_spoiled) call->is_optional = false;
    request->status =
        error_set(&request->error, is_lost && status != UNIQD_E_CANCELLED ? UNIQD_E_LOST : status,
                  "the output could not be fetched: %s", why.message);
}

/* Says what the failure means for the job as the caller gave it. */
static void explain(struct call *call) {
    struct request *request = &call->request;
    if (request->status == UNIQD_E_DEADLINE) task_overdue(&call->job, &request->error);
    if (request->status != UNIQD_E_LOST || !job_is_in_place(&call->job)) return;
    const uniqd_error cause = request->error;
    error_format(&request->error, "%s ran in place, so the array's contents are undefined; %s",
                 operation_name(call->job.operation), cause.message);
}

static void await_answer(struct call *call) {
    struct channel *channel = &call->client->channel;
    struct request *request = &call->request;
    /* The daemon minds the deadline, and must let go of the arrays first. */
    const struct patience until_stopped = {NO_DEADLINE, .stoppable = request->patience.stoppable};
    uniqd_error why;
    if (channel_await_within(channel, request, until_stopped, &why) == UNIQD_OK) return;
    /* Overdue from the start, so that a daemon which has stopped answering is found out. */
    call_cancel(call, (struct patience){now_us(), .is_optional = request->patience.is_optional});
    channel_await_end(channel, request);
    /* should_stop() may not say so again, so no more is done. But the caller must hear what became
     * of an input that was written, and of memory that a lost daemon may yet write. */
    const bool must_tell = request->patience.is_optional
                               ? status_has_result(request->status) && job_is_in_place(&call->job)
                               : request->status == UNIQD_E_LOST || job_is_in_place(&call->job);
    if (!must_tell)
        request->status = error_set(&request->error, UNIQD_E_CANCELLED, "%s", why.message);
    call->is_optional = false;
}

uniqd_status call_finish(struct call *call, uniqd_error *err) {
    struct request *request = &call->request;
    await_answer(call);
    if (!call->is_finished) {
        call->is_finished = true;
        if (status_has_result(request->status)) bring_outputs_home(call);
        explain(call);
        routes_close(call);
        call_let_go(call);
    }
    if (request->status != UNIQD_OK && err) *err = request->error;
    return request->status;
}

void call_cancel(const struct call *call, struct patience patience) {
    if (!call->request.in_flight) return;
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_CANCEL);
    outgoing.message.cancel = call->request.id;
    ask_here(&call->client->channel, outgoing, patience, NULL, NULL);
}

static uniqd_status run(struct call *call, uniqd_client *client, const uniqd_job *job,
                        struct patience patience, uniqd_result *result, uniqd_error *err) {
    TRY(start(call, client, job, patience, CALL_AWAITED, err));
    const uniqd_status status = call_finish(call, err);
    if (status_has_result(status)) *result = call->result;
    return status;
}

/* Several chunks may be in flight, and each asks. The program is not asked again once it says yes.
 */
struct stop_latch {
    const uniqd_job *job;
    bool is_set;
};

static bool check_latch(void *context) {
    struct stop_latch *latch = context;
    if (!latch->is_set) latch->is_set = latch->job->should_stop(latch->job->stop_context);
    return latch->is_set;
}

uniqd_status uniqd_run(uniqd_client *client, const uniqd_job *job, uniqd_result *result,
                       uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(job);
    REQUIRE(result);
    uniqd_job known;
    TRY(job_prepare(client, job, &known, err));
    struct stop_latch latch = {job, false};
    if (known.should_stop) {
        known.should_stop = check_latch;
        known.stop_context = &latch;
    }
    const struct patience patience = job_patience(&known);
    struct range_lock lock;
    TRY(range_lock_take(&lock, &known, patience, err));
    struct call call;
    channel_lock(&client->channel);
    uniqd_status status = run(&call, client, &known, patience, result, err);
    /* The card was taken back with the loans. Nothing has run, and they are recalled by now. */
    if (status == UNIQD_E_STALE && call.has_loans)
        status = run(&call, client, &known, patience, result, err);
    if (placement_may_take_back(&call, status)) {
        known.on = UNIQD_ON_CALLER;
        status = run(&call, client, &known, patience, result, err);
    }
    channel_unlock(&client->channel);
    range_lock_drop(&lock);
    return status;
}
