// The grid-level end of a kernel: combining the blocks' results, and publishing them.
#pragma once

#include "kernels/cuda/primitives/warp.cuh"
#include "kernels/passes/outcome.h"

// A block's share of the summary, or the grid's. `hit` is encoded as best_hit in struct grid_state,
// and is 0 unless there is a count.
struct Totals {
    uint32_t count, hit;
};

// A last-block-done reduction, for one thread of each block after a barrier. The last to arrive
// gets true, and the grid's totals. Each fence costs a small job half a microsecond, so there is
// none unless the blocks have stored something, or have a hit.
__device__ inline bool grid_arrive(grid_state &grid, Totals &totals, bool has_stores,
                                   bool has_hits) {
    const bool is_alone = gridDim.x == 1;
    if (totals.hit && !is_alone) atomicMax(&grid.best_hit, totals.hit);
    // Release: the block's stores, before its arrival; pairs with the next fence.
    if (has_stores || (totals.hit && !is_alone)) __threadfence();
    if (is_alone) return true;
    const unsigned long long before = atomicAdd(&grid.arrivals, 1ULL << 32 | totals.count);
    if (before >> 32 != gridDim.x - 1) return false;
    totals.count += uint32_t(before);
    has_hits &= totals.count != 0;
    if (has_stores || has_hits) __threadfence(); // acquire: every other block's stores
    if (has_hits) totals.hit = atomicExch(&grid.best_hit, 0);
    grid.arrivals = 0;
    grid.next_tile = 0;
    return true;
}

// One volatile store, so that it cannot tear; it pairs with the acquire load in slice_poll().
__device__ inline void publish_result(volatile uint64_t *to, sink kind, Totals totals) {
    *to = uint64_t(kind != SINK_COMPACT && totals.hit ? ~totals.hit + 2 : totals.hit + 1) << 32 |
          totals.count;
}

__device__ inline void add_to_total(const kernel_params &params, Totals totals,
                                    const error_stats &errors) {
    const slice &work = params.slice;
    const bool has_first = totals.hit && work.sink != SINK_COMPACT;
    const summary part{totals.count, has_first ? ~totals.hit : NO_HIT, 0, errors};
    outcome total = params.owner.has_total ? params.owner.grid->total : no_outcome();
    outcome_add_summary(&total, &part, work.sink, work.start);
    params.owner.grid->total = total;
    if (work.result) outcome_write_result(&total, &params.result);
}

// For the thread that arrived last. `errors` is read only for SINK_ERRORS.
__device__ inline void grid_publish(const kernel_params &params, Totals totals,
                                    const error_stats &errors = no_errors()) {
    if (totals.hit && params.parts > 1) totals.hit = ~(~totals.hit / params.parts);
    if (params.owner.enqueues) return add_to_total(params, totals, errors);
    if (params.slice.sink == SINK_ERRORS) {
        uint64_t words[ERROR_WORDS];
        memcpy(words, &errors, sizeof words);
#pragma unroll
        for (int i = 0; i < ERROR_WORDS; i++) params.owner.host->errors[i] = words[i];
    }
    publish_result(&params.owner.host->word, params.slice.sink, totals);
}

// Tells the host that a kernel on another stream may use the grid state.
__device__ inline void grid_release(const grid_owner &owner) {
    if (!owner.ticket) return;
    __threadfence(); // release: the zeroing; pairs with the acquire load in is_idle()
    owner.host->ticket = owner.ticket;
}
