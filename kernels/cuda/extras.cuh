// How a warp writes a gather's other outputs, with the logic that a second pass would use.
#pragma once

#include "kernels/cuda/squeeze.cuh"
#include "kernels/passes/emit.h"

// The index in the job of a kept element, from 1 more than that in the slice; 0 is the last before.
__device__ inline uint64_t index_of_kept(const extras &more, uint32_t past) {
    return past ? more.start + past - 1 : more.last_kept;
}

// For the listed elements, the first of which has this place in the job's outputs, and follows the
// kept element at the index `previous`. Gives the index of the last.
__device__ inline uint64_t write_listed(const extras &more, uint64_t start, const uint16_t *list,
                                        uint32_t count, uint64_t place, uint64_t previous) {
    const marked_chunk chunk{start, 0, list, count, lane_id(), WARP};
    move_elements(&chunk, &more.carry, 0, &more.carried, place);
    if (more.indices.room) store_indices(&chunk, 0, more.indices, place);
    if (more.counts.room) {
        store_gaps(&chunk, more.counts, place);
        if (lane_id() == 0 && place)
            put_number(&more.counts, place - 1, start + list[0] - previous);
    }
    return start + list[count - 1];
}

// `first` is the index in the slice of the segment's first element, `offset` the slice's count up
// to there, and `past_kept` 1 more than the index of the last of those. It spoils the segment.
template <int Width>
__device__ inline void write_extras(const extras &more, uint4 *segment,
                                    const uint32_t (&masks)[ROWS], const uint32_t (&places)[ROWS],
                                    uint32_t count, int64_t first, uint32_t offset,
                                    uint32_t past_kept) {
    uint16_t *const list = reinterpret_cast<uint16_t *>(segment);
    const auto list_row = [&](int row, uint32_t skipped) {
        uint16_t *to = list + places[row] - skipped;
        for (uint32_t mask = masks[row]; mask; mask &= mask - 1)
            *to++ = (slot_of(row) - 1) * PER_VECTOR<Width> + __ffs(mask) - 1;
    };
    uint64_t previous = index_of_kept(more, past_kept);
    uint32_t done = 0;
    const auto write_up_to = [&](uint32_t end) {
        __syncwarp();
        previous = write_listed(more, more.start + first, list, end - done,
                                more.kept_before + offset + done, previous);
        done = end;
        __syncwarp();
    };
    __syncwarp();
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        // The segment has room to list only half of its bytes.
        if (Width == 1 && row == ROWS / 2 && count > SEGMENT_VECTORS * VECTOR_BYTES / sizeof *list)
            write_up_to(__shfl_sync(WHOLE_WARP, places[row], 0));
        list_row(row, done);
    }
    write_up_to(count);
}

// For one thread, when the slice is done.
__device__ inline void count_open_run(const slice &work, uint32_t count, uint32_t past_kept) {
    const extras &more = work.extras;
    put_number(&more.counts, more.kept_before + count - 1,
               more.start + work.length - index_of_kept(more, past_kept));
    __threadfence();
}
