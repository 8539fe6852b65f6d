#include "kernels/cuda/launch_config.h"

#include "kernels/cuda/precompiled/compact.h"
#include "kernels/cuda/precompiled/errors.h"

cudaError_t configure_reduce(const struct cuda_context *context, const void *kernel,
                             unsigned *blocks) {
    int each = 0;
    TRY_RUNTIME(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, REDUCE_THREADS, 0));
    *blocks = MIN((unsigned)each * context->multiprocessors, MAX_REDUCE_BLOCKS);
    return cudaSuccess;
}

cudaError_t configure_compact(const struct cuda_context *context, const void *kernel,
                              unsigned *threads) {
    struct cudaFuncAttributes facts;
    TRY_RUNTIME(cudaFuncGetAttributes(&facts, kernel));
    *threads =
        MIN(threads_that_fit(context, facts.sharedSizeBytes), (unsigned)facts.maxThreadsPerBlock);
    return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                (int)stage_bytes(*threads));
}

static cudaError_t load_once(const struct cuda_context *context, const void *function,
                             unsigned width, atomic_uint by_width[WIDTH_KINDS],
                             struct compiled_kernel *out) {
    atomic_uint *blocks = &by_width[__builtin_ctz(width)];
    *out = (struct compiled_kernel){function, *blocks, .span = VECTOR_BYTES / width};
    if (out->blocks) return cudaSuccess;
    TRY_RUNTIME(configure_reduce(context, out->function, &out->blocks));
    *blocks = out->blocks;
    return cudaSuccess;
}

static cudaError_t load_reduction(struct cuda_context *context, enum reduction kind, unsigned width,
                                  struct compiled_kernel *out) {
    return load_once(context, reduce_kernel(kind, width), width, context->resident_blocks[kind],
                     out);
}

static cudaError_t load_errors(struct cuda_context *context, uniqd_type type, unsigned width,
                               struct compiled_kernel *out) {
    return load_once(context, errors_kernel(type, width), width,
                     context->resident_error_blocks[type], out);
}

static cudaError_t load_compaction(struct cuda_context *context, enum source source, unsigned width,
                                   unsigned aux, struct compiled_kernel *out) {
    atomic_ushort *threads = &context->compact_threads[source][__builtin_ctz(width)][aux];
    *out = (struct compiled_kernel){compact_kernel(source, width, aux), .threads = *threads};
    if (out->threads) return cudaSuccess;
    TRY_RUNTIME(configure_compact(context, out->function, &out->threads));
    *threads = (unsigned short)out->threads;
    return cudaSuccess;
}

cudaError_t configure_all(struct cuda_context *context) {
    for (unsigned width = 1; width <= sizeof(uint64_t); width *= 2) {
        for (enum reduction kind = 0; kind < REDUCTIONS; kind++)
            TRY_RUNTIME(load_reduction(context, kind, width, &(struct compiled_kernel){0}));
        for (uniqd_type type = 0; type < (uniqd_type)TYPE_LIMIT; type++)
            if (!type || type_size(type) == width)
                TRY_RUNTIME(load_errors(context, type, width, &(struct compiled_kernel){0}));
        for (enum source source = 0; source <= SOURCE_NEIGHBOURS; source++)
            for (unsigned aux = 0; aux <= ALL_AUX; aux++)
                TRY_RUNTIME(
                    load_compaction(context, source, width, aux, &(struct compiled_kernel){0}));
    }
    return cudaSuccess;
}

static unsigned tiles_of(const struct slice *slice, unsigned threads) {
    const uint64_t size =
        slice->predicate.program ? (uint64_t)slice->a_stride : slice->predicate.width;
    return (unsigned)divide_up(slice->length * size, (uint64_t)threads * STRIPES * VECTOR_BYTES);
}

/* Smaller tiles spread a small slice over more of the GPU. */
static unsigned compact_threads_for(const struct cuda_context *context, const struct slice *slice,
                                    unsigned threads) {
    while (threads > COMPACT_MIN_THREADS && tiles_of(slice, threads) < context->multiprocessors)
        threads = MAX(threads / 2 / WARP * WARP, COMPACT_MIN_THREADS);
    return threads;
}

static cudaError_t compact_config(struct cuda_context *context, const struct slice *slice,
                                  struct launch_config *out) {
    const struct predicate *predicate = &slice->predicate;
    struct compiled_kernel kernel;
    if (predicate->kernel) kernel = *(const struct compiled_kernel *)predicate->kernel;
    else
        TRY_RUNTIME(load_compaction(context, predicate->source, predicate->width, aux_mask(slice),
                                    &kernel));
    const unsigned threads = compact_threads_for(context, slice, kernel.threads);
    const unsigned resident = kernel.threads / threads * context->multiprocessors;
    *out = (struct launch_config){kernel.function, MIN(tiles_of(slice, threads), resident), threads,
                                  stage_bytes(threads)};
    return cudaSuccess;
}

static enum reduction reduction_of(const struct kernel_params *params) {
    const struct slice *slice = &params->slice;
    if (slice->sink == SINK_BATCH) return REDUCE_BATCH;
    if (slice->aux.row_length) return REDUCE_ROWS;
    return (params->table.count ? REDUCE_SEGMENTS : 0) + slice->predicate.source;
}

static cudaError_t reduce_kernel_for(struct cuda_context *context,
                                     const struct kernel_params *params,
                                     struct compiled_kernel *out) {
    const struct slice *slice = &params->slice;
    const unsigned width = slice->predicate.width;
    if (slice->predicate.kernel) {
        *out = *(const struct compiled_kernel *)slice->predicate.kernel;
        return cudaSuccess;
    }
    if (slice->sink != SINK_ERRORS)
        return load_reduction(context, reduction_of(params), width, out);
    return load_errors(context, slice->a_type == slice->b_type ? slice->a_type : UNIQD_NO_TYPE,
                       width, out);
}

cudaError_t launch_config_for(struct cuda_context *context, const struct kernel_params *params,
                              struct launch_config *out) {
    const struct slice *slice = &params->slice;
    if (slice->sink == SINK_COMPACT) return compact_config(context, slice, out);
    struct compiled_kernel kernel;
    TRY_RUNTIME(reduce_kernel_for(context, params, &kernel));
    const uint64_t tiles =
        divide_up(slice->length, (uint64_t)REDUCE_THREADS * STRIPES * kernel.span);
    unsigned blocks = params->table.count
                          ? MIN(params->table.units, MAX(kernel.blocks, MIN_SEGMENTED_GRID))
                          : (unsigned)MIN(tiles, kernel.blocks);
    if (params->table.count || slice->sink == SINK_ERRORS) blocks = MIN(blocks, MAX_MERGED_BLOCKS);
    *out = (struct launch_config){kernel.function, blocks, REDUCE_THREADS, 0};
    return cudaSuccess;
}
