// The grid-level end of a kernel: combining the blocks' results, and publishing them to the host.
#pragma once

#include "kernels/cuda/primitives/warp.cuh"

// One volatile store, so that it cannot tear; it pairs with the acquire load in cuda_poll(). `hit`
// is encoded as best_hit in struct grid_state.
__device__ inline void publish_result(volatile uint64_t *to, sink kind, uint32_t count,
                                      uint32_t hit) {
    *to = uint64_t(kind != SINK_COMPACT && hit ? ~hit + 2 : hit + 1) << 32 | count;
}

// A last-block-done reduction, for one thread of each block after a barrier. The last to arrive
// calls finish(count, best_hit) with the totals, publishes the result, and returns true.
template <class Finish>
__device__ inline bool grid_arrive(const kernel_params &params, uint32_t count, uint32_t hit,
                                   Finish finish) {
    grid_state &grid = *params.grid;
    if (hit) atomicMax(&grid.best_hit, hit);
    __threadfence(); // release: the block's stores, before its arrival; pairs with the next fence
    const unsigned long long before = atomicAdd(&grid.arrivals, 1ULL << 32 | count);
    if (before >> 32 != gridDim.x - 1) return false;
    __threadfence(); // acquire: the last block sees every other block's stores
    count += uint32_t(before);
    hit = params.slice.sink == SINK_COUNT ? 0 : atomicExch(&grid.best_hit, 0);
    finish(count, hit);
    publish_result(params.result, params.slice.sink, count, hit);
    grid.arrivals = 0;
    grid.next_tile = 0;
    return true;
}
