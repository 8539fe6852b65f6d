// A segmented slice on a grid. Each block takes an equal run of units, and reduces one piece of it
// for each segment that the run overlaps.
#pragma once

#include "kernels/cuda/primitives/grid.cuh"
#include "kernels/cuda/primitives/merge.cuh"

__device__ inline uint32_t first_unit_of(const segment_table &table, uint32_t block) {
    return uint64_t(block) * table.units / gridDim.x;
}

__device__ inline uint32_t block_of_unit(const segment_table &table, uint32_t unit) {
    return ((uint64_t(unit) + 1) * gridDim.x - 1) / table.units;
}

// Where the block's piece of that segment starts in it.
__device__ inline uint64_t piece_start(const segment_table &table, const segment &whole) {
    const uint32_t unit = max(first_unit_of(table, blockIdx.x), whole.first_unit);
    return uint64_t(unit - whole.first_unit) * table.unit_length;
}

__device__ inline void point_at_piece(const segment_table &table, uint32_t number, slice &work) {
    const segment whole = table.segments[number];
    const uint64_t start = piece_start(table, whole);
    const uint64_t end =
        uint64_t(first_unit_of(table, blockIdx.x + 1) - whole.first_unit) * table.unit_length;
    work.a = whole.a + int64_t(start) * work.a_stride;
    work.b = whole.b + int64_t(start) * work.b_stride;
    work.length = lesser(end, whole.length) - start;
}

// For the whole block, whose totals and errors thread 0 has. The last of a segment's blocks to
// arrive writes its outcome. Gives whether the block has another piece, and ends with a barrier.
template <bool Errors>
__device__ inline bool end_piece(const kernel_params &params, uint32_t number, Totals totals,
                                 const error_stats *errors) {
    const segment_table &table = params.table;
    grid_state &grid = *params.owner.grid;
    const segment whole = table.segments[number];
    const uint32_t end = segment_end(&table, number);
    const BlockRun run{block_of_unit(table, whole.first_unit), block_of_unit(table, end - 1)};
    const uint64_t done = number ? 0 : table.start;

    outcome total = no_outcome();
    bool is_last = false;
    if (threadIdx.x == 0) {
        const summary part{totals.count, totals.hit ? ~totals.hit : NO_HIT, 0,
                           Errors ? *errors : no_errors()};
        outcome_add_summary(&total, &part, Errors ? SINK_ERRORS : SINK_COUNT,
                            done + piece_start(table, whole));
        if (run.first != run.last) {
            run.part_of(grid, blockIdx.x) = total;
            __threadfence(); // release: that part, before the arrival
            const uint32_t others = run.last - run.first;
            is_last = atomicInc(&grid.piece_arrivals[run.first], others) == others;
            if (is_last) __threadfence(); // acquire: the others' parts
        }
    }
    // The barrier passes that acquire on to the block.
    if (__syncthreads_or(is_last)) merge_blocks<Errors>(grid, run, total);
    if (threadIdx.x == 0 && (is_last || run.first == run.last)) {
        array_outcome &to = table.outcomes[whole.array];
        if (done) merge_outcome<Errors>(total, to.outcome);
        to = {total, done + whole.length};
    }
    __syncthreads(); // the reads of shared memory, before the next piece's writes
    return end < first_unit_of(table, blockIdx.x + 1);
}
