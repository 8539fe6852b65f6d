/* The plug-in's entry points: borrowing a stream for a job, in order with the job's others. */
#include <sched.h>

#include "kernels/cuda/borrowed/operations.h"

/* As long as a kernel's 32-bit indices allow. A large GPU reads that in a millisecond or two. */
#define SLICE_BYTES (2 * GIB)
#define SEGMENTED_BYTES (MIN_SEGMENTED_GRID * SLICE_BYTES / 4)

static cudaError_t order_after(cudaStream_t later, cudaStream_t earlier) {
    cudaEvent_t event;
    TRY_RUNTIME(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    cudaError_t result = cudaEventRecord(event, earlier);
    if (result == cudaSuccess) result = cudaStreamWaitEvent(later, event, 0);
    (void)cudaEventDestroy(event);
    return result;
}

static uniqd_status check(const struct borrowed_stream *job, cudaError_t result, uniqd_error *err) {
    if (result == cudaSuccess) return UNIQD_OK;
    return cuda_failure(result, (unsigned)job->ordinal, "use the arrays' streams", err);
}

static uniqd_status is_captured(const struct borrowed_stream *job, void *stream, bool *out,
                                uniqd_error *err) {
    enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    TRY(check(job, cudaStreamIsCapturing(stream, &status), err));
    *out = status != cudaStreamCaptureStatusNone;
    return UNIQD_OK;
}

/* An event between a capture and a stream outside it would invalidate the capture. Only the job's
 * own stream may be drawn into one, since the others then wait for it. */
static uniqd_status check_captures(const struct borrowed_stream *job, uniqd_error *err) {
    if (!job->enqueues || !job->other_count) return UNIQD_OK;
    bool any, all_others = true;
    TRY(is_captured(job, job->stream, &any, err));
    for (unsigned i = 0; i < job->other_count; i++) {
        bool other;
        TRY(is_captured(job, job->others[i], &other, err));
        any |= other;
        all_others &= other;
    }
    if (!any || all_others) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID,
                     "a CUDA graph is capturing one array's stream, but not another's");
}

static uniqd_status follow_others(const struct borrowed_stream *job, cudaStream_t stream,
                                  uniqd_error *err) {
    for (unsigned i = 0; i < job->other_count; i++)
        TRY(check(job, order_after(stream, job->others[i]), err));
    return UNIQD_OK;
}

/* A launch cannot be taken back, so a job with a deadline makes none until it can start at once. */
static uniqd_status await_streams(const struct borrowed_stream *job, uniqd_error *err) {
    for (unsigned i = job->is_private; i <= job->other_count; i++) {
        cudaError_t result;
        while ((result = cudaStreamQuery(i ? job->others[i - 1] : job->stream)) ==
               cudaErrorNotReady) {
            if (now_us() >= job->deadline) return UNIQD_E_DEADLINE;
            sched_yield();
        }
        TRY(check(job, result, err));
    }
    return UNIQD_OK;
}

/* Following another stream can draw the job's own into a capture, which decides its slot. */
static uniqd_status take_slot(const struct borrowed_stream *job, struct borrowed_slot **out,
                              uniqd_error *err) {
    struct slot_pool *pool;
    TRY(pool_find(job->context_id, job->ordinal, &pool, err));
    TRY(check_captures(job, err));
    if (job->deadline != NO_DEADLINE) TRY(await_streams(job, err));
    if (!job->is_private) TRY(follow_others(job, job->stream, err));
    TRY(check(job, slot_take(pool, job->is_private ? NULL : job->stream, out), err));
    const uniqd_status status =
        job->is_private ? follow_others(job, (*out)->target.stream, err) : UNIQD_OK;
    if (status != UNIQD_OK) slot_put(*out);
    return status;
}

/* While any thread captures a graph, CUDA lets only relaxed threads allocate or wait. */
static uniqd_status borrow(const struct borrowed_stream *job, struct backend **out,
                           uniqd_error *err) {
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    (void)cudaThreadExchangeStreamCaptureMode(&mode);
    struct borrowed_slot *slot;
    const uniqd_status status = take_slot(job, &slot, err);
    if (status != UNIQD_OK) {
        (void)cudaThreadExchangeStreamCaptureMode(&mode);
        return status;
    }
    slot->job = *job;
    slot->callers_mode = mode;
    slot->items_in_flight = 0;
    slot->target.enqueues = job->enqueues;
    slot->target.has_total = false;
    slot->backend = (struct backend){.ops = &borrowed_ops,
                                     .is_gpu = true,
                                     .gpu = (unsigned)job->ordinal,
                                     .runs_programs = true,
                                     .writes_aux = true,
                                     .fuses_distinct = true,
                                     .enqueues = job->enqueues,
                                     .streams = 1,
                                     .slice_bytes = SLICE_BYTES,
                                     .segmented_bytes = SEGMENTED_BYTES};
    *out = &slot->backend;
    return UNIQD_OK;
}

/* A kernel publishes its result once its outputs are visible on the GPU, but not yet to the host.
 * One that the job has not waited for uses nothing more of the slot's. */
static uniqd_status end_job(struct borrowed_slot *slot, uniqd_error *err) {
    const struct borrowed_stream *job = &slot->job;
    const bool must_wait = (slot->items_in_flight && !job->nosync) || job->has_host_visible ||
                           slot->blocks_managed_memory;
    if (!job->enqueues) return must_wait ? borrowed_wait(slot, err) : UNIQD_OK;
    /* It failed part of the way. Only a later job on its stream can tell when that part is over. */
    if (slot->items_in_flight && !slot->key.capture) slot->last_ticket++;
    for (unsigned i = 0; i < job->other_count; i++)
        TRY(check(job, order_after(job->others[i], job->stream), err));
    return UNIQD_OK;
}

static uniqd_status give_back(struct backend *backend, bool has_failed, uniqd_error *err) {
    struct borrowed_slot *slot = slot_of(backend);
    slot->job.nosync &= !has_failed; /* its last kernel may be one that uses the slot */
    const uniqd_status status = end_job(slot, err);
    (void)cudaThreadExchangeStreamCaptureMode(&slot->callers_mode);
    slot_put(slot);
    return status;
}

__attribute__((visibility("default"))) const struct plugin uniqd_plugin = {borrow, give_back};
