// Grid-stride reduction of a predicate's flags: count, find first, store a bitmap, or error stats.
#pragma once

#include "kernels/cuda/primitives/pieces.cuh"
#include "kernels/cuda/primitives/vector.cuh"

// Stores flags in the bitmap. Lanes with fewer than 8 each combine them into bytes.
template <uint32_t Span>
__device__ inline void store_mask(void *bitmap, uint32_t first, uint32_t mask) {
#pragma unroll
    for (uint32_t lanes = 1; lanes * Span < 8; lanes *= 2)
        mask |= __shfl_down_sync(FULL_WARP, mask, lanes) << lanes * Span;
    if (first % 8 || !mask) return;
    if (Span == 16) static_cast<uint16_t *>(bitmap)[first / 16] = mask;
    else static_cast<uint8_t *>(bitmap)[first / 8] = mask;
}

// The complement of the lowest index in a thread's masks; 0 with none.
template <uint32_t Span> __device__ inline uint32_t first_hit(uint32_t first, const Masks &masks) {
    uint32_t hit = 0;
#pragma unroll
    for (int s = STRIPES - 1; s >= 0; s--)
        if (masks[s]) hit = ~(first + s * REDUCE_THREADS * Span + __ffs(masks[s]) - 1);
    return hit;
}

// For sinks that reduce no errors; see error_reducer.cuh.
struct NoErrors {
    static constexpr bool IS_ACTIVE = false;
    template <int Span, class Values>
    __device__ void observe(const Values &, const Values &) const {}
    __device__ void observe_elements(const slice &, uint32_t) const {}
};

// A Flagger loads elements and applies the predicate. SPAN is the elements that one mask covers.
// masks<Full>(first, out, reducer) fills out[s] from element first + s * REDUCE_THREADS * SPAN on,
// and shows pairs to the reducer. Full promises a full tile; without it, bits past the slice's end
// are 0. HAS_FULL_PATH says whether full tiles are worth a second copy of the code.
//
// The block is one of so many that take tiles in turn. It ends with a barrier.
template <class Flagger, class Reducer>
__device__ inline Totals reduce_tiles(const kernel_params &params, const Flagger &flagger,
                                      Reducer &reducer, uint32_t block, uint32_t blocks) {
    constexpr uint32_t STRIPE = REDUCE_THREADS * Flagger::SPAN, TILE = STRIPES * STRIPE;
    const uint32_t length = flagger.work.length;
    const bool searches = !Reducer::IS_ACTIVE && params.slice.sink == SINK_FIRST;
    // Read only to exit early; it pairs with the atomicMax() in other blocks' grid_arrive().
    const volatile uint32_t &best_hit = params.owner.grid->best_hit;

    __shared__ uint32_t block_count, block_hit;
    if (threadIdx.x == 0) block_count = block_hit = 0;
    __syncthreads(); // the zeroing, before the atomics below
    if constexpr (Reducer::IS_ACTIVE) reducer.begin();

    uint32_t count = 0, hit = 0;
    for (uint32_t tile = block * TILE; tile < length; tile += blocks * TILE) {
        const uint32_t first = tile + threadIdx.x * Flagger::SPAN;
        uint32_t masks[STRIPES];
        if (Flagger::HAS_FULL_PATH && length - tile >= TILE)
            flagger.template masks<true>(first, masks, reducer);
        else flagger.template masks<false>(first, masks, reducer);

        if (searches) {
            hit = first_hit<Flagger::SPAN>(first, masks);
            // One thread polls for the block, or all would contend for one cache line. The barrier
            // is a vote to stop, and orders no memory.
            const uint32_t next = tile + blocks * TILE;
            const bool is_beaten = threadIdx.x == 0 && next < length && ~best_hit < next;
            if (__syncthreads_or(hit || is_beaten)) break;
            continue;
        }
        count += count_bits(masks);
        if constexpr (Reducer::IS_ACTIVE) {
            if (!hit) hit = first_hit<Flagger::SPAN>(first, masks);
            reducer.template accumulate<Flagger::SPAN>(flagger.work, first, masks);
        }
        if (!stores_flags(&params.slice)) continue;
#pragma unroll
        for (int s = 0; s < STRIPES; s++)
            store_mask<Flagger::SPAN>(params.slice.out, first + s * STRIPE, masks[s]);
    }

    if (hit) atomicMax(&block_hit, hit);
    count = warp_sum(count);
    if (lane_id() == 0 && count) atomicAdd(&block_count, count);
    if constexpr (Reducer::IS_ACTIVE) reducer.end();
    __syncthreads(); // those atomics and the bitmap's stores, before thread 0 arrives
    return {searches ? block_hit != 0 : block_count, block_hit};
}

// For a slice that is not segmented. `found` has the block's errors, or is NULL.
__device__ inline void end_slice(const kernel_params &params, Totals totals, outcome *found) {
    grid_state &grid = *params.owner.grid;
    const bool searches = !found && params.slice.sink == SINK_FIRST;
    const bool merges = found && gridDim.x > 1;
    const BlockRun all{0, gridDim.x - 1};
    if (merges && threadIdx.x == 0) all.part_of(grid, blockIdx.x) = *found;
    const bool is_last =
        threadIdx.x == 0 &&
        grid_arrive(grid, totals, merges || stores_flags(&params.slice), found || searches);
    // The barrier also passes thread 0's acquire on to the block.
    if (merges && __syncthreads_or(is_last)) merge_blocks<true>(grid, all, *found);
    if (!is_last) return;
    grid_publish(params, {searches ? 0 : totals.count, totals.hit},
                 found ? found->errors : no_errors());
    grid_release(params.owner);
}

// make_flagger() takes the slice, or a piece of it.
template <bool MaySegment, class MakeFlagger, class Reducer = NoErrors>
__device__ inline void reduce(const kernel_params &params, MakeFlagger make_flagger,
                              Reducer reducer = {}) {
    const segment_table &table = params.table;
    const bool is_segmented = MaySegment && table.count;
    outcome *found = nullptr;
    if constexpr (Reducer::IS_ACTIVE) found = reducer.result();
    uint32_t number = is_segmented ? segment_at(&table, first_unit_of(table, blockIdx.x)) : 0;
    for (slice work = params.slice;; number++) {
        if (is_segmented) point_at_piece(table, number, work);
        Totals totals = reduce_tiles(params, make_flagger(work), reducer,
                                     is_segmented ? 0 : blockIdx.x, is_segmented ? 1 : gridDim.x);
        if (!is_segmented) return end_slice(params, totals, found);
        if (!found && work.sink == SINK_FIRST) totals.count = 0;
        if (!end_piece<Reducer::IS_ACTIVE>(params, number, totals,
                                           found ? &found->errors : nullptr))
            return;
    }
}
