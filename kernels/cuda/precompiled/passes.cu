// Kernels around kernels/passes: a thread for each item, or a warp for each chunk.
#include <cub/block/block_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "kernels/cuda/precompiled/dispatch.cuh"
#include "kernels/cuda/precompiled/passes.h"
#include "kernels/cuda/primitives/warp.cuh"
#include "kernels/passes/emit.h"
#include "kernels/passes/zip.h"

namespace {

constexpr unsigned THREADS = 256, WARPS = THREADS / WARP, BLOCKS = 4; // for each multiprocessor
static_assert(int(CHUNK_WORDS) == WARP, "each lane lists the flags of one word");

__device__ void store_outcome(outcome mine, outcome *outcomes) {
    const auto merged = [](outcome total, const outcome &part) {
        outcome_merge(&total, &part);
        return total;
    };
    const outcome total = cub::BlockReduce<outcome, THREADS>().Reduce(mine, merged);
    if (threadIdx.x == 0) outcomes[blockIdx.x] = total;
}

__global__ void __launch_bounds__(THREADS, BLOCKS)
    run_items(const __grid_constant__ pass work, outcome *outcomes) {
    outcome mine = no_outcome();
    for (uint64_t i = blockIdx.x * THREADS + threadIdx.x; i < work.length; i += gridDim.x * THREADS)
        run_item(&work, work.start + i, &mine);
    if (outcomes) store_outcome(mine, outcomes);
}

// One load in flight for each thread would leave most of the memory's bandwidth unused.
constexpr unsigned ZIPPED_PER_THREAD = 8, ZIP_TILE = ZIPPED_PER_THREAD * THREADS;

__global__ void __launch_bounds__(THREADS, BLOCKS) zip(const __grid_constant__ pass work) {
    for (uint64_t pos = blockIdx.x * ZIP_TILE + threadIdx.x; pos < work.length;
         pos += gridDim.x * ZIP_TILE) {
        const uint64_t mine_left = (work.length - pos + THREADS - 1) / THREADS;
        zip_elements(&work, pos, lesser(mine_left, ZIPPED_PER_THREAD), THREADS);
    }
}

template <class Visit> __device__ void visit_chunks(const pass &work, Visit visit) {
    __shared__ uint16_t lists[WARPS][CHUNK_ELEMENTS];
    uint16_t *const list = lists[warp_id()];
    const uint64_t step = uint64_t(gridDim.x) * WARPS * CHUNK_ELEMENTS;
    const auto chunk_at = [&](uint64_t at) {
        const unsigned length = at < work.length ? lesser(work.length - at, CHUNK_ELEMENTS) : 0;
        return flagged_chunk{work.start + at, length, list, 0, lane_id(), WARP};
    };
    uint64_t at = uint64_t(blockIdx.x * WARPS + warp_id()) * CHUNK_ELEMENTS;
    flagged_chunk next = chunk_at(at);
    uint64_t next_word = chunk_word(&work, &next, lane_id());
    for (; at < work.length; at += step) {
        flagged_chunk chunk = next;
        const uint64_t word = next_word;
        next = chunk_at(at + step);
        next_word = chunk_word(&work, &next, lane_id());

        const uint32_t through_mine = warp_inclusive_sum(COUNT_BITS(word));
        chunk.count = __shfl_sync(FULL_WARP, through_mine, WARP - 1);
        uint16_t *to = list + through_mine - COUNT_BITS(word);
#pragma unroll
        for (uint32_t half = 0; half < 64; half += 32)
            for (uint32_t bits = word >> half; bits; bits &= bits - 1)
                *to++ = 64 * lane_id() + half + __ffs(bits) - 1;
        __syncwarp(); // the lanes' writes to the list, before its reads
        visit(chunk);
        __syncwarp(); // those reads, before the next chunk's writes
    }
}

__global__ void __launch_bounds__(THREADS, BLOCKS)
    emit(const __grid_constant__ pass work, outcome *outcomes) {
    const uint64_t before = work.kind == PASS_EMIT ? rank_of(&work.flags, work.start) : 0;
    visit_chunks(work, [&](const flagged_chunk &chunk) { emit_chunk(&work, &chunk, before); });
    if (blockIdx.x || threadIdx.x) return;
    outcome whole = no_outcome();
    if (work.kind == PASS_EMIT)
        whole.count = rank_of(&work.flags, work.start + work.length) - before;
    *outcomes = whole;
}

struct FlagsInBlock {
    flags all;
    uint64_t end;
    __device__ uint64_t operator()(uint64_t block) const {
        return block < end ? flags_in_block(&all, block) : 0;
    }
};

// The flags before the first block are counted already, where the scan then starts.
cudaError_t launch_rank(const pass &work, launch_context &ctx) {
    constexpr uint64_t MAX_BLOCKS = 1 << 21; // whose tile state fits the workspace
    const uint64_t end = work.start + work.length;
    for (uint64_t start = work.start; start < end; start += MAX_BLOCKS) {
        const auto counts = thrust::make_transform_iterator(
            thrust::counting_iterator<uint64_t>(start), FlagsInBlock{work.flags, end});
        size_t workspace_bytes = GRID_WORKSPACE_BYTES;
        const cudaError_t result = cub::DeviceScan::ExclusiveScan(
            ctx.grid->workspace, workspace_bytes, counts, work.flags.ranks + start,
            cuda::std::plus<>{}, cub::FutureValue<uint64_t>(work.flags.ranks + start),
            int(std::min(end - start, MAX_BLOCKS) + 1), ctx.stream);
        if (result != cudaSuccess) return result;
    }
    if (ctx.enqueues) return cudaSuccess;
    ctx.outcomes[0] = no_outcome();
    ctx.outcome_count = 1;
    return cudaMemcpyAsync(&ctx.outcomes[0].count, work.flags.ranks + end, sizeof(uint64_t),
                           cudaMemcpyDeviceToHost, ctx.stream);
}

} // namespace

cudaError_t launch_pass(const pass *work, launch_context *ctx) {
    static_assert(MAX_PASS_BLOCKS * sizeof(outcome) <= GRID_WORKSPACE_BYTES);
    if (work->kind == PASS_RANK) return launch_rank(*work, *ctx);
    const uint64_t per_block = goes_by_chunks(work->kind) ? WARPS * CHUNK_ELEMENTS
                               : work->kind == PASS_ZIP   ? ZIP_TILE
                                                          : THREADS;
    const unsigned blocks =
        grid_size(work->length, per_block,
                  std::min<unsigned>(BLOCKS * ctx->multiprocessors, MAX_PASS_BLOCKS));
    outcome *const outcomes =
        ctx->enqueues ? reinterpret_cast<outcome *>(ctx->grid->workspace) : ctx->outcomes;
    unsigned count = blocks;
    if (goes_by_chunks(work->kind)) {
        count = 1;
        emit<<<blocks, THREADS, 0, ctx->stream>>>(*work, outcomes);
    } else if (work->kind == PASS_ZIP) {
        count = 0;
        zip<<<blocks, THREADS, 0, ctx->stream>>>(*work);
    } else {
        if (work->kind != PASS_CHECK_OFFSETS && work->kind != PASS_FIRST_FLAG) count = 0;
        run_items<<<blocks, THREADS, 0, ctx->stream>>>(*work, count ? outcomes : nullptr);
    }
    ctx->outcome_count = ctx->enqueues ? 0 : count;
    return cudaGetLastError();
}
