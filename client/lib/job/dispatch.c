#include "client/lib/job/dispatch.h"

#include <stdatomic.h>

#include "client/lib/job/chunked.h"
#include "client/lib/job/placement.h"
#include "proto/model/overlap.h"
#include "proto/util/error.h"

static uniqd_status attempt_in_daemon(struct call *call, uniqd_error *err) {
    const enum transfer_method method = transfer_choose(call);
    if (method == TRANSFER_CHUNKED) return chunked_copy(call, err);
    if (method == TRANSFER_RESIDENT) TRY(offload_check_link(call, chunked_upload(call, err)));
    return offload_send(call, err);
}

static uniqd_status start_in_daemon(struct call *call, uniqd_error *err) {
    call->is_in_place = job_is_in_place(&call->job);
    if (call->shared_roles) TRY(call_lock(call, false, false, err));
    TRY(offload_start(call, attempt_in_daemon, err));
    /* Its inputs are copied by now, and its outputs are the library's until it is collected. */
    if (!call->is_awaited) call_unlock_copied(call);
    return UNIQD_OK;
}

/* UNIQD_E_AGAIN if the job is to queue in the daemon instead, behind one that has its arrays. */
static uniqd_status lock_for_caller(struct call *call, uniqd_error *err) {
    FOR_EACH_CALL_LEAF (leaf, call)
        if (leaf.array->handle || leaf.array->named)
            return error_set(err, UNIQD_E_INVALID,
                             "%s is resident in the daemon, so the job cannot run in the %s",
                             leaf_name(&leaf).text,
                             call->job.on == UNIQD_ON_STREAM ? "stream" : "caller");
    return call->shared_roles ? call_lock(call, true, placement_may_follow(call), err) : UNIQD_OK;
}

static uniqd_status place_and_start(struct call *call, uniqd_error *err) {
    struct task task = {0};
    if (placement_keeps_in_caller(call, &task)) {
        const uniqd_status status = lock_for_caller(call, err);
        if (status == UNIQD_OK) call_run_embedded(call, &task);
        else task_close(&task);
        if (status != UNIQD_E_AGAIN) return status;
        call->is_optional = true;
    }
    return start_in_daemon(call, err);
}

static uniqd_status run(struct call *call, uniqd_client *client, const uniqd_job *job,
                        struct deadline deadline, bool is_awaited, uniqd_error *err) {
    const uniqd_status status = call_open(call, client, job, deadline, err);
    call->is_awaited = is_awaited;
    TRY(call_started(call, status == UNIQD_OK ? place_and_start(call, err) : status));
    return is_awaited ? offload_finish(call, err) : UNIQD_OK;
}

static uniqd_status run_as_placed(struct call *call, uniqd_client *client, const uniqd_job *job,
                                  struct deadline deadline, bool is_awaited, uniqd_error *err) {
    uniqd_status status = run(call, client, job, deadline, is_awaited, err);
    /* The GPU was removed, so its IPC handles are stale and now evicted. Nothing has run: retry. */
    if (status == UNIQD_E_STALE && call->used_cuda_ipc && is_awaited)
        status = run(call, client, job, deadline, is_awaited, err);
    if (!placement_may_fall_back(call, status)) return status;
    uniqd_job in_caller = *job;
    in_caller.on = UNIQD_ON_CALLER;
    return run(call, client, &in_caller, deadline, is_awaited, err);
}

/* The first stays for good, since programs hold its text. */
static _Atomic(const uniqd_error *) stream_fallback;

static void note_stream_fallback(const uniqd_error *why) {
    static uniqd_error first;
    static atomic_flag is_taken = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&is_taken)) return;
    first = *why;
    stream_fallback = &first;
}

const char *uniqd_stream_fallback_reason(void) {
    const uniqd_error *why = stream_fallback;
    return why ? why->message : NULL;
}

uniqd_status dispatch(struct call *call, uniqd_client *client, const uniqd_job *job,
                      struct deadline deadline, bool is_awaited, uniqd_error *err) {
    if (!placement_tries_stream(job))
        return run_as_placed(call, client, job, deadline, is_awaited, err);
    uniqd_job in_stream = *job;
    in_stream.on = UNIQD_ON_STREAM;
    uniqd_status status = run(call, client, &in_stream, deadline, is_awaited, err);
    if (call->request.status != UNIQD_E_UNAVAILABLE && call->request.status != UNIQD_E_NOMEM)
        return status;
    uniqd_error why;
    offload_finish(call, &why);
    status = run_as_placed(call, client, job, deadline, is_awaited, err);
    if (status_has_result(status)) note_stream_fallback(&why);
    return status;
}
