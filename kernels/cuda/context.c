#include "kernels/cuda/context.h"

enum { COMPACT_FIXED_BYTES = 6144 }; /* static shared memory, at most */

size_t stage_bytes(unsigned threads) {
    return (size_t)threads / WARP * COMPACT_STAGES * SEGMENT_VECTORS * VECTOR_BYTES;
}

unsigned threads_that_fit(const struct cuda_context *context, size_t static_bytes) {
    return (unsigned)((context->shared_bytes - static_bytes) / stage_bytes(WARP)) * WARP;
}

/* Attributes, since cudaGetDeviceProperties() takes milliseconds. */
cudaError_t context_open(struct cuda_context *context, int ordinal) {
    *context = (struct cuda_context){.kernels_lock = PTHREAD_MUTEX_INITIALIZER,
                                     .kernels = TAILQ_HEAD_INITIALIZER(context->kernels)};
    int major, minor, multiprocessors, shared_bytes;
    TRY_RUNTIME(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, ordinal));
    TRY_RUNTIME(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, ordinal));
    TRY_RUNTIME(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, ordinal));
    TRY_RUNTIME(
        cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, ordinal));
    context->architecture = (unsigned)(10 * major + minor);
    context->multiprocessors = (unsigned)multiprocessors;
    context->shared_bytes = (unsigned)shared_bytes;
    return cudaSuccess;
}

/* Smaller blocks are used only for a few tiles. */
size_t grid_state_bytes(const struct cuda_context *context) {
    const unsigned threads =
        MIN(threads_that_fit(context, COMPACT_FIXED_BYTES), COMPACT_NARROW_THREADS);
    return offsetof(struct grid_state, tile_states) + MAX_TILES(threads) * sizeof(uint64_t);
}

uniqd_status cuda_failure(cudaError_t result, unsigned gpu, const char *action, uniqd_error *err) {
    (void)cudaGetLastError(); /* or CUB would report it as its own */
    return error_set(err, result == cudaErrorMemoryAllocation ? UNIQD_E_NOMEM : UNIQD_E_DEVICE,
                     "GPU %u could not %s: %s", gpu, action, cudaGetErrorString(result));
}

uniqd_status cuda_no_answer(unsigned gpu, uniqd_error *err) {
    return error_set(err, UNIQD_E_DEVICE, "a kernel on GPU %u ended with no answer", gpu);
}
