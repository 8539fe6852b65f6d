// Merging outcomes: of a block's threads, and of blocks. Without Errors, only counts and hits.
#pragma once

#include "kernels/cuda/primitives/warp.cuh"
#include "kernels/passes/outcome.h"

template <bool Errors> __device__ inline void merge_outcome(outcome &total, const outcome &part) {
    if (Errors) return outcome_merge(&total, &part);
    total.count += part.count;
    total.first = lesser(total.first, part.first);
}

template <bool Errors> __device__ inline void merge_lanes(outcome &mine, int lanes) {
#pragma unroll 1
    for (int distance = lanes / 2; distance; distance /= 2) {
        uint64_t words[sizeof mine / sizeof(uint64_t)];
        memcpy(words, &mine, sizeof mine);
#pragma unroll
        for (int i = 0; i < int((Errors ? sizeof mine : 2 * sizeof *words) / sizeof *words); i++)
            words[i] = __shfl_xor_sync(FULL_WARP, words[i], distance);
        outcome other;
        memcpy(&other, words, sizeof other);
        merge_outcome<Errors>(mine, other);
    }
}

// For a block of REDUCE_THREADS. Leaves its outcome with thread 0. Two calls need a barrier between
// them.
template <bool Errors> __device__ inline void merge_threads(outcome &out) {
    constexpr int WARPS = REDUCE_THREADS / WARP;
    __shared__ outcome of_warps[WARPS];
    outcome mine = out;
#pragma unroll 1
    for (int lanes = WARP;; lanes = WARPS) {
        merge_lanes<Errors>(mine, lanes);
        if (lanes == WARPS) break;
        if (lane_id() == 0) of_warps[warp_id()] = mine;
        __syncthreads(); // the writes to of_warps, before warp 0 reads them
        if (warp_id() != 0) return;
        mine = of_warps[lane_id() % WARPS];
    }
    if (threadIdx.x == 0) out = mine;
}

// The blocks that share a slice or a segment. A block may end one such run and begin the next.
struct BlockRun {
    uint32_t first, last;

    __device__ outcome &part_of(grid_state &grid, uint32_t block) const {
        static_assert(2 * MAX_MERGED_BLOCKS * sizeof(outcome) <= GRID_WORKSPACE_BYTES);
        return reinterpret_cast<outcome *>(grid.workspace)[2 * block + (block == first)];
    }
};

// For the whole of the last of them to arrive. Leaves the merged parts with thread 0.
template <bool Errors>
__device__ inline void merge_blocks(grid_state &grid, BlockRun run, outcome &out) {
    outcome mine = no_outcome();
    for (uint32_t block = run.first + threadIdx.x; block <= run.last; block += REDUCE_THREADS)
        merge_outcome<Errors>(mine, run.part_of(grid, block));
    out = mine;
    merge_threads<Errors>(out);
}
