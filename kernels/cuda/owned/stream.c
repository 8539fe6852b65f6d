#include "kernels/cuda/owned/stream.h"

#include "kernels/cuda/launch_config.h"
#include "kernels/cuda/owned/memory.h"
#include "kernels/cuda/owned/persistent.h"
#include "kernels/cuda/owned/quantum.h"

enum {
    SLOTS_PER_PRIORITY = 2,
    SPIN_US = 400, /* longer than a slice runs; waking from a blocking wait takes tens */
};

static uniqd_status map_host(struct cuda_device *device, void *out, size_t bytes,
                             uniqd_error *err) {
    return cuda_check(device, cudaHostAlloc(out, bytes, cudaHostAllocMapped), "map host memory",
                      err);
}

static uniqd_status open_slot(struct cuda_device *device, struct stream_slot *slot,
                              uniqd_error *err) {
    struct launch_target *target = &slot->target;
    target->context = &device->context;
    /* 0 is the lowest priority, and CUDA clamps one that is beyond the device's highest. */
    const int priority = -(int)(slot - device->slots) / SLOTS_PER_PRIORITY;
    TRY_CUDA(cudaStreamCreateWithPriority(&target->stream, cudaStreamNonBlocking, priority),
             "create a stream");
    TRY_CUDA(
        cudaEventCreateWithFlags(&slot->finished, cudaEventBlockingSync | cudaEventDisableTiming),
        "create an event");
    TRY(map_host(device, &target->host, sizeof *target->host, err));
    TRY(map_host(device, &slot->control, sizeof *slot->control, err));
    memset(slot->control, 0, sizeof *slot->control);
    TRY(cuda_alloc(&device->backend, FOLLOWER_BYTES, (void **)&slot->followers, err));
    return cuda_alloc(&device->backend, grid_state_bytes(target->context), (void **)&target->grid,
                      err);
}

uniqd_status cuda_open_streams(struct cuda_device *device, uniqd_error *err) {
    TRY_CUDA(cudaFuncGetAttributes(&(struct cudaFuncAttributes){0}, persistent_kernel()),
             "load this build's kernels");
    TRY_CUDA(configure_all(&device->context), "load a kernel");
    TRY_CUDA(
        cudaStreamCreateWithPriority(&device->timing_stream, cudaStreamNonBlocking, -STREAM_SLOTS),
        "create a stream");
    for (unsigned i = 0; i < STREAM_SLOTS; i++) TRY(open_slot(device, &device->slots[i], err));
    return UNIQD_OK;
}

void cuda_close_streams(struct cuda_device *device) {
    if (device->timing_stream) (void)cudaStreamDestroy(device->timing_stream);
    for (struct stream_slot *slot = device->slots; slot < device->slots + STREAM_SLOTS; slot++) {
        const struct launch_target *target = &slot->target;
        if (!target->stream) continue;
        (void)cudaStreamSynchronize(target->stream); /* a kernel resets state after its result */
        if (target->grid)
            cuda_release(&device->backend, target->grid, grid_state_bytes(target->context));
        if (slot->followers) cuda_release(&device->backend, slot->followers, FOLLOWER_BYTES);
        if (slot->control) (void)cudaFreeHost(slot->control);
        slot->control = NULL; /* later frees write to every slot's control block */
        if (target->host) (void)cudaFreeHost(target->host);
        if (slot->finished) (void)cudaEventDestroy(slot->finished);
        (void)cudaStreamDestroy(target->stream);
    }
}

uniqd_status cuda_launch(struct backend *backend, unsigned index, const struct slice *slice,
                         uniqd_error *err) {
    struct cuda_device *device = device_of(backend);
    struct stream_slot *slot = &device->slots[index];
    slot->sink = slice->sink;
    slot->batch = slice->batch;
    slot->is_posted = persistent_accepts(device, slot, slice, cuda_quantum_stream(device));
    if (slot->is_posted) return persistent_post(device, slot, slice, err);
    TRY(cuda_select(device, err));
    const cudaError_t launched = slice_launch(&slot->target, slice);
    /* A failed job releases its arrays, so a memset must have finished. */
    if (launched != cudaSuccess) (void)cudaStreamSynchronize(slot->target.stream);
    return cuda_check(device, launched, "launch a kernel", err);
}

bool cuda_poll(struct backend *backend, unsigned index, struct summary *out) {
    struct stream_slot *slot = &device_of(backend)->slots[index];
    if (slice_poll(&slot->target, slot->sink, slot->batch, out)) return true;
    persistent_poll(device_of(backend), slot);
    return false;
}

uniqd_status cuda_wait(struct backend *backend, unsigned index, struct summary *out,
                       uniqd_error *err) {
    struct cuda_device *device = device_of(backend);
    const struct stream_slot *slot = &device->slots[index];
    TRY(cuda_select(device, err));
    /* A persistent kernel may exit just before its command comes; polling then launches another. */
    for (unsigned kernels = 0; kernels < 2; kernels++) {
        TRY_CUDA(cudaEventRecord(slot->finished, slot->target.stream), "run a kernel");
        TRY_CUDA(cudaEventSynchronize(slot->finished), "run a kernel");
        if (cuda_poll(backend, index, out)) return UNIQD_OK;
    }
    device->broken = true; /* the slot's grid state is unknown */
    return cuda_no_answer(backend->gpu, err);
}

uniqd_status cuda_run(struct backend *backend, unsigned index, const struct slice *slice,
                      struct summary *out, uniqd_error *err) {
    TRY(cuda_launch(backend, index, slice, err));
    for (const uint64_t until = now_us() + SPIN_US; now_us() < until;)
        if (cuda_poll(backend, index, out)) return UNIQD_OK;
    return cuda_wait(backend, index, out, err);
}
