#include "kernels/cuda/launch_config.h"

#include "kernels/cuda/precompiled/compact.h"

enum { COMPACT_FIXED_BYTES = 6144 }; /* static shared memory, at most */

static size_t stage_bytes(unsigned threads) {
    return (size_t)threads / WARP * COMPACT_STAGES * SEGMENT_VECTORS * VECTOR_BYTES;
}

uniqd_status cuda_configure_reduce(struct cuda_device *device, const void *kernel, unsigned *blocks,
                                   uniqd_error *err) {
    int each = 0;
    TRY_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, REDUCE_THREADS, 0),
             "load a kernel");
    *blocks = MIN((unsigned)each * device->multiprocessors, MAX_REDUCE_BLOCKS);
    return UNIQD_OK;
}

uniqd_status cuda_configure_compact(struct cuda_device *device, const void *kernel,
                                    uniqd_error *err) {
    return cuda_check(device,
                      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                           (int)stage_bytes(device->compact_threads)),
                      "load a kernel", err);
}

/* This also forces the lazy loading of every kernel, which would delay its first launch. */
uniqd_status cuda_configure_kernels(struct cuda_device *device, uniqd_error *err) {
    device->compact_threads = COMPACT_MAX_THREADS;
    while (device->compact_threads > COMPACT_MIN_THREADS &&
           stage_bytes(device->compact_threads) + COMPACT_FIXED_BYTES > device->shared_bytes)
        device->compact_threads /= 2;
    for (unsigned order = 0; order < WIDTH_KINDS; order++) {
        for (enum reduction kind = 0; kind < REDUCTIONS; kind++)
            TRY(cuda_configure_reduce(device, reduce_kernel(kind, 1U << order),
                                      &device->resident_blocks[kind][order], err));
        for (enum source source = 0; source <= SOURCE_NEIGHBOURS; source++)
            for (unsigned aux = 0; aux <= ALL_AUX; aux++)
                TRY(cuda_configure_compact(device, compact_kernel(source, 1U << order, aux), err));
    }
    return cuda_check(device,
                      cudaFuncGetAttributes(&(struct cudaFuncAttributes){0}, persistent_kernel()),
                      "load this build's kernels", err);
}

static unsigned tiles_of(const struct slice *slice, unsigned threads) {
    const uint64_t size =
        slice->predicate.program ? (uint64_t)slice->a_stride : slice->predicate.width;
    return (unsigned)divide_up(slice->length * size, (uint64_t)threads * STRIPES * VECTOR_BYTES);
}

static struct launch_config compact_config(const struct cuda_device *device,
                                           const struct slice *slice) {
    const struct predicate *predicate = &slice->predicate;
    const struct compiled_kernel *compiled = predicate->kernel;
    /* Smaller tiles spread a small slice over more of the GPU. */
    unsigned threads = device->compact_threads;
    while (threads > COMPACT_MIN_THREADS && tiles_of(slice, threads) < device->multiprocessors)
        threads /= 2;
    const unsigned resident = device->compact_threads / threads * device->multiprocessors;
    return (struct launch_config){
        compiled ? compiled->function
                 : compact_kernel(predicate->source, predicate->width, aux_mask(slice)),
        MIN(tiles_of(slice, threads), resident), threads, stage_bytes(threads)};
}

static struct compiled_kernel reduction_for(const struct cuda_device *device,
                                            const struct slice *slice) {
    if (slice->predicate.kernel) return *(const struct compiled_kernel *)slice->predicate.kernel;
    const unsigned width = slice->predicate.width;
    enum reduction kind = (enum reduction)slice->predicate.source;
    if (slice->sink == SINK_BATCH) kind = REDUCE_BATCH;
    else if (slice->aux.row_length) kind = REDUCE_ROWS;
    else if (slice->sink == SINK_ERRORS) kind = REDUCE_ERRORS;
    return (struct compiled_kernel){reduce_kernel(kind, width),
                                    device->resident_blocks[kind][__builtin_ctz(width)],
                                    VECTOR_BYTES / width};
}

struct launch_config cuda_launch_config(const struct cuda_device *device,
                                        const struct slice *slice) {
    if (slice->sink == SINK_COMPACT) return compact_config(device, slice);
    const struct compiled_kernel kernel = reduction_for(device, slice);
    const uint64_t tiles =
        divide_up(slice->length, (uint64_t)REDUCE_THREADS * STRIPES * kernel.span);
    return (struct launch_config){kernel.function, (unsigned)MIN(tiles, kernel.blocks),
                                  REDUCE_THREADS, 0};
}
