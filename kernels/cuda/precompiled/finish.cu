// Kernels around kernels/passes/finish.h, and the upload of a few bytes.
#include "kernels/cuda/precompiled/dispatch.cuh"
#include "kernels/cuda/precompiled/finish.h"
#include "kernels/cuda/primitives/grid.cuh"
#include "kernels/cuda/primitives/merge.cuh"
#include "kernels/passes/finish.h"

namespace {

constexpr unsigned THREADS = 256, BLOCKS = 8; // for each multiprocessor
constexpr unsigned ITEMS_PER_THREAD = 8;

__global__ void __launch_bounds__(THREADS)
    finish(const __grid_constant__ epilogue work, const grid_owner owner) {
    __shared__ uint64_t count;
    if (threadIdx.x == 0) {
        const outcome final =
            final_outcome(&work, owner.has_total ? owner.grid->total : no_outcome());
        count = final.count;
        if (blockIdx.x == 0) write_final_result(&work, &final);
    }
    __syncthreads(); // the count, before it is read
    pad_outputs(&work, count, blockIdx.x * THREADS + threadIdx.x, gridDim.x * THREADS);
    Totals none{};
    if (owner.ticket && threadIdx.x == 0 && grid_arrive(*owner.grid, none, false, false))
        grid_release(owner);
}

// One block.
__global__ void __launch_bounds__(REDUCE_THREADS)
    finish_arrays(const __grid_constant__ epilogue work, const grid_owner owner) {
    outcome total = report_arrays(&work, threadIdx.x, REDUCE_THREADS);
    if (work.result.form.sink == SINK_ERRORS) merge_threads<true>(total);
    else merge_threads<false>(total);
    if (threadIdx.x != 0) return;
    write_final_result(&work, &total);
    grid_release(owner);
}

// A kernel's parameters take 4 KiB at most.
struct Bytes {
    char values[4064];
};

__global__ void upload(char *to, const __grid_constant__ Bytes from, uint32_t count) {
    for (uint32_t i = threadIdx.x; i < count; i += THREADS) to[i] = from.values[i];
}

uint64_t most_items(const epilogue &work) {
    uint64_t most = 1;
    if (!work.pads && !work.has_bad_offsets) return most;
    for (const padding &each : work.paddings) most = std::max(most, each.to.capacity);
    return std::max({most, work.inverse.capacity, work.rows.count});
}

} // namespace

cudaError_t launch_finish(const launch_context *ctx, const grid_owner *owner,
                          const epilogue *work) {
    const unsigned blocks =
        grid_size(most_items(*work), THREADS * ITEMS_PER_THREAD, BLOCKS * ctx->multiprocessors);
    if (work->arrays) finish_arrays<<<1, REDUCE_THREADS, 0, ctx->stream>>>(*work, *owner);
    else finish<<<blocks, THREADS, 0, ctx->stream>>>(*work, *owner);
    return cudaGetLastError();
}

cudaError_t launch_upload(cudaStream_t stream, void *to, const void *from, uint64_t bytes) {
    Bytes part{};
    for (uint64_t done = 0; done < bytes; done += sizeof part) {
        const uint32_t count = uint32_t(std::min<uint64_t>(bytes - done, sizeof part));
        memcpy(part.values, static_cast<const char *>(from) + done, count);
        upload<<<1, THREADS, 0, stream>>>(static_cast<char *>(to) + done, part, count);
    }
    return cudaGetLastError();
}

cudaError_t probe_kernels() {
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, upload);
}
