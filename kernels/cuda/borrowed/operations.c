#include "kernels/cuda/borrowed/operations.h"

#include <inttypes.h>
#include <stdlib.h>

#include "kernels/backend/hash_pass.h"
#include "kernels/cuda/jit/disk_cache.h"
#include "kernels/cuda/kernel_cache.h"
#include "kernels/cuda/precompiled/finish.h"
#include "kernels/cuda/precompiled/histogram.h"
#include "kernels/passes/error_stats.h"

enum {
    SPIN_US = 2000, /* longer than a slice runs; polling sees a result sooner than CUDA's wait */
    /* Some milliseconds of work. A job then waits, so that it can be stopped. */
    MAX_ITEMS_IN_FLIGHT = 1 << 28,
};

uniqd_status borrowed_check(const struct borrowed_slot *slot, cudaError_t result,
                            const char *action, uniqd_error *err) {
    return result == cudaSuccess ? UNIQD_OK : cuda_failure(result, slot->backend.gpu, action, err);
}

uniqd_status borrowed_wait(struct borrowed_slot *slot, uniqd_error *err) {
    slot->items_in_flight = 0;
    return borrowed_check(slot, cudaStreamSynchronize(slot->target.stream), "run a kernel", err);
}

static uniqd_status launched(struct borrowed_slot *slot, cudaError_t result, uint64_t items,
                             uniqd_error *err) {
    slot->items_in_flight += MAX(items, 1);
    TRY(borrowed_check(slot, result, "run a kernel", err));
    const bool must_wait = slot->items_in_flight > MAX_ITEMS_IN_FLIGHT && !slot->backend.enqueues;
    return must_wait ? borrowed_wait(slot, err) : UNIQD_OK;
}

/* Memory */

static uniqd_status reserve_from_pool(const struct borrowed_slot *slot, uint64_t bytes, void **out,
                                      uniqd_error *err) {
    const cudaError_t result = cudaMallocAsync(out, bytes, slot->target.stream);
    const uniqd_status status = borrowed_check(slot, result, "allocate scratch", err);
    if (result != cudaErrorNotSupported) return status;
    return error_set(err, UNIQD_E_UNAVAILABLE,
                     "GPU %u has no memory pool for scratch; give the job an allocator",
                     slot->backend.gpu);
}

static uniqd_status reserve(struct backend *backend, uint64_t bytes, void **out, uniqd_error *err) {
    const struct borrowed_slot *slot = slot_of(backend);
    const uniqd_allocator *allocator = slot->job.allocator;
    bytes = round_up(bytes, VECTOR_BYTES);
    if (!allocator) return reserve_from_pool(slot, bytes, out, err);
    void *memory = allocator->allocate(allocator->context, bytes, slot->target.stream);
    if (!memory)
        return error_set(err, UNIQD_E_NOMEM,
                         "GPU %u has no memory for %" PRIu64 " bytes of scratch", backend->gpu,
                         bytes);
    *out = memory;
    return UNIQD_OK;
}

static void release(struct backend *backend, void *memory, uint64_t bytes) {
    const struct borrowed_slot *slot = slot_of(backend);
    const uniqd_allocator *allocator = slot->job.allocator;
    if (allocator)
        allocator->release(allocator->context, memory, round_up(bytes, VECTOR_BYTES),
                           slot->target.stream);
    else
        (void)borrowed_check(slot, cudaFreeAsync(memory, slot->target.stream), "free scratch",
                             NULL);
}

static uniqd_status alloc(struct backend *backend, uint64_t bytes, void **out, uniqd_error *err) {
    struct borrowed_slot *slot = slot_of(backend);
    void *memory;
    TRY(reserve(backend, bytes, &memory, err));
    const uniqd_status status = launched(
        slot, cudaMemsetAsync(memory, 0, round_up(bytes, VECTOR_BYTES), slot->target.stream), 1,
        err);
    if (status == UNIQD_OK) *out = memory;
    else release(backend, memory, bytes);
    return status;
}

static uniqd_status copy(struct backend *backend, void *to, const void *from, uint64_t bytes,
                         uniqd_error *err) {
    struct borrowed_slot *slot = slot_of(backend);
    TRY(borrowed_check(slot,
                       cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, slot->target.stream),
                       "copy", err));
    return backend->enqueues ? UNIQD_OK : borrowed_wait(slot, err);
}

static uniqd_status upload(struct backend *backend, void *to, const void *from, uint64_t bytes,
                           uniqd_error *err) {
    const struct borrowed_slot *slot = slot_of(backend);
    return borrowed_check(slot, launch_upload(slot->target.stream, to, from, bytes), "copy", err);
}

/* Kernels */

static uniqd_status await_slice(struct borrowed_slot *slot, enum sink sink, struct summary *out,
                                uniqd_error *err) {
    for (const uint64_t until = now_us() + SPIN_US; now_us() < until;) {
        if (!slice_poll(&slot->target, sink, NULL, out)) continue;
        slot->items_in_flight = 0;
        return UNIQD_OK;
    }
    TRY(borrowed_wait(slot, err));
    if (slice_poll(&slot->target, sink, NULL, out)) return UNIQD_OK;
    return cuda_no_answer(slot->backend.gpu, err);
}

static uniqd_status run(struct backend *backend, unsigned stream, const struct slice *slice,
                        struct summary *out, uniqd_error *err) {
    struct borrowed_slot *slot = slot_of(backend);
    slot_begin_launch(slot);
    TRY(launched(slot, slice_launch(&slot->target, slice), 1, err));
    slot_end_launch(slot);
    if (!backend->enqueues) return await_slice(slot, slice->sink, out, err);
    *out = (struct summary){.first = NO_HIT, .errors = no_errors()};
    return UNIQD_OK;
}

static uniqd_status run_segments(struct backend *backend, unsigned stream,
                                 const struct slice *slice, const struct segment_table *table,
                                 uniqd_error *err) {
    struct borrowed_slot *slot = slot_of(backend);
    return launched(slot, segments_launch(&slot->target, slice, table),
                    (uint64_t)table->units * table->unit_length, err);
}

static uniqd_status finish(struct backend *backend, const struct epilogue *epilogue,
                           uniqd_error *err) {
    struct borrowed_slot *slot = slot_of(backend);
    slot_begin_launch(slot);
    const struct launch_context ctx = launch_context_of(&slot->target);
    const struct grid_owner owner = grid_owner_of(&slot->target);
    TRY(launched(slot, launch_finish(&ctx, &owner, epilogue), 1, err));
    slot_end_launch(slot);
    return UNIQD_OK;
}

static uniqd_status pass_launched(struct borrowed_slot *slot, cudaError_t result, bool has_waited,
                                  uint64_t items, uniqd_error *err) {
    if (result != cudaSuccess || !has_waited) return launched(slot, result, items, err);
    slot->items_in_flight = 0;
    return UNIQD_OK;
}

static uniqd_status run_pass(struct backend *backend, unsigned stream, const struct pass *pass,
                             struct outcome *out, uniqd_error *err) {
    struct borrowed_slot *slot = slot_of(backend);
    bool has_waited = false;
    const cudaError_t result = pass_launch(&slot->target, pass, out, &has_waited);
    return pass_launched(slot, result, has_waited, pass->length, err);
}

static uniqd_status run_key_pass(struct backend *backend, unsigned stream,
                                 const struct key_pass *pass, uniqd_error *err) {
    struct borrowed_slot *slot = slot_of(backend);
    return launched(slot, key_pass_launch(&slot->target, pass), pass->length, err);
}

static uniqd_status run_hash_pass(struct backend *backend, unsigned stream,
                                  const struct hash_pass *pass, uint64_t *total, uniqd_error *err) {
    struct borrowed_slot *slot = slot_of(backend);
    TRY(launched(slot, hash_pass_launch(&slot->target, pass, total), pass->length, err));
    if (!total) return UNIQD_OK;
    const bool may_leave = pass->kind == HASH_DISTINCT && slot->job.nosync;
    for (const uint64_t until = now_us() + SPIN_US; may_leave && now_us() < until;)
        if (hash_total_poll(&slot->target, total)) return UNIQD_OK;
    TRY(borrowed_wait(slot, err));
    hash_total_poll(&slot->target, total);
    return UNIQD_OK;
}

static uniqd_status run_sort(struct backend *backend, unsigned stream, struct sort *sort,
                             uniqd_error *err) {
    struct borrowed_slot *slot = slot_of(backend);
    bool has_waited;
    const cudaError_t result = sort_launch(&slot->target, sort, &has_waited);
    return pass_launched(slot, result, has_waited, sort->workspace ? sort->length : 0, err);
}

static uint64_t count_workspace(struct backend *backend, const struct key_pass *pass) {
    return histogram_workspace(slot_of(backend)->target.context->shared_bytes, pass);
}

static void remove_from_disk(const struct cuda_context *context, const struct program_use *use) {
    char *source = kernel_source(use, &(unsigned){0});
    if (source) disk_cache_remove(source, context->architecture);
    free(source);
}

static uniqd_status prepare(struct backend *backend, const struct program_use *use,
                            bool may_compile, const void **kernel, uniqd_error *err) {
    const struct borrowed_slot *slot = slot_of(backend);
    struct cuda_context *context = slot->target.context;
    if ((*kernel = kernel_find(context, use))) return UNIQD_OK;
    if (!may_compile) return UNIQD_E_AGAIN;
    struct kernel_image image;
    TRY(kernel_build(context, use, compile_kernel_cached, &image, err));
    const cudaError_t loaded = kernel_load(context, use, image, kernel);
    if (loaded != cudaSuccess) remove_from_disk(context, use);
    return borrowed_check(slot, loaded, "load a kernel", err);
}

/* A kernel stays loaded: a stream or a graph may still hold it, and unloading would wait. */
static void keep(struct backend *backend, const void *kernel) {}

const struct backend_ops borrowed_ops = {
    .alloc = alloc,
    .reserve = reserve,
    .release = release,
    .copy = copy,
    .upload = upload,
    .run = run,
    .run_segments = run_segments,
    .pass = run_pass,
    .key_pass = run_key_pass,
    .hash_pass = run_hash_pass,
    .count_workspace = count_workspace,
    .sort = run_sort,
    .prepare = prepare,
    .forget = keep,
    .finish = finish,
};
