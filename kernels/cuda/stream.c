#include "kernels/cuda/stream.h"

#include "kernels/cuda/launch_config.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/persistent.h"
#include "kernels/cuda/quantum.h"
#include "kernels/expr/program.h"
#include "kernels/passes/chunk.h"
#include "kernels/passes/error_stats.h"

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
    /* 0 is the lowest priority, and CUDA clamps one that is beyond the device's highest. */
    const int priority = -(int)(slot - device->slots) / SLOTS_PER_PRIORITY;
    TRY_CUDA(cudaStreamCreateWithPriority(&slot->stream, cudaStreamNonBlocking, priority),
             "create a stream");
    TRY_CUDA(
        cudaEventCreateWithFlags(&slot->finished, cudaEventBlockingSync | cudaEventDisableTiming),
        "create an event");
    TRY(map_host(device, &slot->result, (1 + MAX_BATCH) * sizeof *slot->result, err));
    TRY(map_host(device, &slot->outcomes, MAX_PASS_BLOCKS * sizeof *slot->outcomes, err));
    TRY(map_host(device, &slot->block_errors, MAX_REDUCE_BLOCKS * sizeof *slot->block_errors, err));
    TRY(map_host(device, &slot->control, sizeof *slot->control, err));
    memset(slot->control, 0, sizeof *slot->control);
    TRY(cuda_alloc(&device->backend, FOLLOWER_BYTES, (void **)&slot->followers, err));
    TRY(cuda_reserve(&device->backend, PASS_WORKSPACE_BYTES, &slot->workspace, err));
    return cuda_alloc(&device->backend, sizeof *slot->grid, (void **)&slot->grid, err);
}

uniqd_status cuda_open_streams(struct cuda_device *device, const struct cudaDeviceProp *properties,
                               uniqd_error *err) {
    device->multiprocessors = (unsigned)properties->multiProcessorCount;
    device->shared_bytes = (unsigned)properties->sharedMemPerBlockOptin;
    TRY(cuda_configure_kernels(device, err));
    for (unsigned i = 0; i < STREAM_SLOTS; i++) TRY(open_slot(device, &device->slots[i], err));
    return UNIQD_OK;
}

void cuda_close_streams(struct cuda_device *device) {
    for (struct stream_slot *slot = device->slots; slot < device->slots + STREAM_SLOTS; slot++) {
        if (!slot->stream) continue;
        (void)cudaStreamSynchronize(slot->stream); /* a kernel resets state after its result */
        if (slot->grid) cuda_release(&device->backend, slot->grid, sizeof *slot->grid);
        if (slot->followers) cuda_release(&device->backend, slot->followers, FOLLOWER_BYTES);
        if (slot->workspace) cuda_release(&device->backend, slot->workspace, PASS_WORKSPACE_BYTES);
        if (slot->outcomes) (void)cudaFreeHost(slot->outcomes);
        if (slot->block_errors) (void)cudaFreeHost(slot->block_errors);
        if (slot->control) (void)cudaFreeHost(slot->control);
        slot->control = NULL; /* later frees write to every slot's control block */
        if (slot->result) (void)cudaFreeHost((void *)slot->result);
        if (slot->finished) (void)cudaEventDestroy(slot->finished);
        (void)cudaStreamDestroy(slot->stream);
    }
}

/* The kernel adds to the rows' counts, so the rows that start in the slice are zeroed first. */
static uniqd_status clear_row_counts(struct cuda_device *device, const struct stream_slot *slot,
                                     const struct slice *slice, uniqd_error *err) {
    const struct aux_outputs *aux = &slice->aux;
    const unsigned rows =
        fitting_count(&aux->row_counts, aux->first_row, rows_before(aux, (int64_t)slice->length));
    if (!rows) return UNIQD_OK;
    const size_t size = aux->row_counts.size;
    return cuda_check(
        device,
        cudaMemsetAsync(aux->row_counts.data + aux->first_row * size, 0, rows * size, slot->stream),
        "launch a kernel", err);
}

static uniqd_status launch_kernel(struct cuda_device *device, struct stream_slot *slot,
                                  const struct slice *slice, uniqd_error *err) {
    struct kernel_params params = {.slice = *slice,
                                   .grid = slot->grid,
                                   .result = slot->result,
                                   .block_errors = slot->block_errors};
    const struct launch_config config = cuda_launch_config(device, slice);
    slot->blocks = config.blocks;
    void *arguments[2] = {&params, slice->batch};
    if (slice->predicate.program) {
        const struct program_facts facts = program_facts(slice->predicate.program);
        arguments[1] = facts.constant_count ? (void *)facts.constants : &params;
    }
    TRY(cuda_select(device, err));
    if (slice->aux.row_counts.capacity) TRY(clear_row_counts(device, slot, slice, err));
    const cudaError_t launched =
        cudaLaunchKernel(config.kernel, (dim3){config.blocks, 1, 1}, (dim3){config.threads, 1, 1},
                         arguments, config.shared_bytes, slot->stream);
    /* A failed job releases its arrays, so the memset must have finished. */
    if (launched != cudaSuccess) (void)cudaStreamSynchronize(slot->stream);
    return cuda_check(device, launched, "launch a kernel", err);
}

/* The first differing record holds the first differing number, so a mismatch of records can run on
 * their numbers, with vector loads. Returns the numbers in a record; with 1, `out` is not set. */
static unsigned by_parts(const struct slice *slice, struct slice *out) {
    if (!slice->predicate.program || slice->sink != SINK_FIRST ||
        slice->predicate.source != SOURCE_PAIR)
        return 1;
    const struct by_parts *parts = &slice->predicate.program->by_parts;
    if (parts->count < 2 || ((uintptr_t)slice->a | (uintptr_t)slice->b) % parts->predicate.width)
        return 1;
    *out = *slice;
    out->predicate = parts->predicate;
    out->length *= parts->count;
    return parts->count;
}

uniqd_status cuda_launch(struct backend *backend, unsigned index, const struct slice *slice,
                         uniqd_error *err) {
    struct cuda_device *device = device_of(backend);
    struct stream_slot *slot = &device->slots[index];
    struct slice of_parts;
    slot->parts = by_parts(slice, &of_parts);
    if (slot->parts > 1) slice = &of_parts;
    slot->sink = slice->sink;
    slot->batch = slice->batch;
    *slot->result = 0;
    slot->is_posted = persistent_accepts(device, slot, slice, cuda_quantum_stream(device));
    return slot->is_posted ? persistent_post(device, slot, slice, err)
                           : launch_kernel(device, slot, slice, err);
}

bool cuda_poll(struct backend *backend, unsigned index, struct summary *out) {
    struct stream_slot *slot = &device_of(backend)->slots[index];
    /* Acquire: pairs with the store in publish_result(), and the fences before it. */
    const uint64_t result = __atomic_load_n(slot->result, __ATOMIC_ACQUIRE);
    if (!result) {
        persistent_poll(device_of(backend), slot);
        return false;
    }
    for (unsigned i = 0; slot->sink == SINK_BATCH && i < slot->batch->size; i++)
        slot->batch->answers[i] = slot->result[1 + i];
    const uint32_t encoded = (uint32_t)(result >> 32);
    const uint64_t hit = encoded == 1 ? NO_HIT : (encoded - 2) / slot->parts;
    *out = (struct summary){.count = (uint32_t)result,
                            .first = slot->sink == SINK_COMPACT ? NO_HIT : hit,
                            .last = hit,
                            .errors = no_errors()};
    for (unsigned i = 0; slot->sink == SINK_ERRORS && out->count && i < slot->blocks; i++)
        errors_merge(&out->errors, &slot->block_errors[i]);
    return true;
}

uniqd_status cuda_wait(struct backend *backend, unsigned index, struct summary *out,
                       uniqd_error *err) {
    struct cuda_device *device = device_of(backend);
    const struct stream_slot *slot = &device->slots[index];
    TRY(cuda_select(device, err));
    /* A persistent kernel may exit just before its command comes; polling then launches another. */
    for (unsigned kernels = 0; kernels < 2; kernels++) {
        TRY_CUDA(cudaEventRecord(slot->finished, slot->stream), "run a kernel");
        TRY_CUDA(cudaEventSynchronize(slot->finished), "run a kernel");
        if (cuda_poll(backend, index, out)) return UNIQD_OK;
    }
    device->broken = true; /* the slot's grid state is unknown */
    return error_set(err, UNIQD_E_DEVICE, "a kernel on GPU %u ended with no answer", backend->gpu);
}

uniqd_status cuda_run(struct backend *backend, unsigned index, const struct slice *slice,
                      struct summary *out, uniqd_error *err) {
    TRY(cuda_launch(backend, index, slice, err));
    for (const uint64_t until = now_us() + SPIN_US; now_us() < until;)
        if (cuda_poll(backend, index, out)) return UNIQD_OK;
    return cuda_wait(backend, index, out, err);
}
