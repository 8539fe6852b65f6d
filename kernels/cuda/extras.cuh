// How a warp writes a gather's other outputs, with the logic that a second pass would use.
#pragma once

#include "kernels/cuda/squeeze.cuh"
#include "kernels/passes/emit.h"

// The index in the job of a kept element, from 1 more than that in the slice; 0 is the last before.
__device__ inline uint64_t index_of_kept(const extras &more, uint32_t past) {
    return past ? more.start + past - 1 : more.last_kept;
}

// `first` is the index in the slice of the segment's first element, `offset` the slice's count up
// to there, and `past_kept` 1 more than the index of the last of those. It spoils the segment.
template <int Width>
__device__ inline void write_extras(const extras &more, uint4 *segment,
                                    const uint32_t (&masks)[ROWS], const uint32_t (&places)[ROWS],
                                    uint32_t count, int64_t first, uint32_t offset,
                                    uint32_t past_kept) {
    // The segment has room to list only half of its bytes.
    constexpr int ROWS_AT_ONCE = Width == 1 ? ROWS / 2 : ROWS;
    uint16_t *const list = reinterpret_cast<uint16_t *>(segment);
    uint64_t previous = index_of_kept(more, past_kept);
    uint32_t done = 0;
#pragma unroll 1
    for (int part = 0; part < ROWS / ROWS_AT_ONCE; part++) {
        const bool is_last = part == ROWS / ROWS_AT_ONCE - 1;
        const uint32_t end = is_last ? count : __shfl_sync(WHOLE_WARP, places[ROWS / 2], 0);
        if (end == done) continue;
        __syncwarp();
#pragma unroll
        for (int i = 0; i < ROWS_AT_ONCE; i++) {
            const int later = (i + ROWS_AT_ONCE) % ROWS;
            uint16_t *to = list + (part ? places[later] : places[i]) - done;
            const uint32_t from = (slot_of(part ? later : i) - 1) * PER_VECTOR<Width>;
            for (uint32_t mask = part ? masks[later] : masks[i]; mask; mask &= mask - 1)
                *to++ = from + __ffs(mask) - 1;
        }
        __syncwarp();
        const marked_chunk chunk{more.start + first, 0, list, end - done, lane_id(), WARP};
        const uint64_t place = more.kept_before + offset + done;
        move_elements(&chunk, &more.carry, 0, &more.carried, place);
        if (more.indices.room) store_indices(&chunk, 0, more.indices, place);
        if (more.counts.room) {
            store_gaps(&chunk, more.counts, place);
            if (lane_id() == 0 && place)
                put_number(&more.counts, place - 1, chunk.start + list[0] - previous);
            previous = chunk.start + list[chunk.count - 1];
        }
        done = end;
    }
}

// For one thread, when the slice is done.
__device__ inline void count_open_run(const slice &work, uint32_t count, uint32_t past_kept) {
    const extras &more = work.extras;
    put_number(&more.counts, more.kept_before + count - 1,
               more.start + work.length - index_of_kept(more, past_kept));
    __threadfence();
}
