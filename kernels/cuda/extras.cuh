// How a warp writes a gather that has other outputs too, with the logic that a second pass would
// use. A kernel has code for only the set in Extras, since all of them do not fit in its registers.
#pragma once

#include "kernels/cuda/squeeze.cuh"
#include "kernels/passes/chunk.h"

// The index in the job of a kept element, from 1 more than that in the slice; 0 is the last before.
__device__ inline uint64_t index_of_kept(const aux_outputs &more, uint32_t past) {
    return past ? more.start + past - 1 : more.last_kept;
}

// For the listed elements, the first of which has this place in the job's outputs, and follows the
// kept element at the index `previous`. Gives the index of the last.
template <unsigned Extras>
__device__ inline uint64_t write_listed(const aux_outputs &more, uint64_t start,
                                        const uint16_t *list, uint32_t count, uint64_t place,
                                        uint64_t previous) {
    const flagged_chunk chunk{start, 0, list, count, lane_id(), WARP};
    if (Extras & AUX_CARRY) move_elements(&chunk, &more.carry, 0, &more.carried, place);
    if (Extras & AUX_INDICES && more.indices.capacity)
        store_indices(&chunk, 0, more.indices, place);
    if (Extras & AUX_COUNTS && more.counts.capacity) {
        store_gaps(&chunk, more.counts, place);
        if (lane_id() == 0 && place)
            put_number(&more.counts, place - 1, start + list[0] - previous);
    }
    return start + list[count - 1];
}

// Calls visit(mask's number, bit, row) for the rows that start among this lane's elements. `first`
// is the index in the slice of the segment's first element.
template <int Width, class Visit>
__device__ inline void visit_row_starts(const slice &work, int64_t first, Visit visit) {
    constexpr uint32_t SPAN = PER_VECTOR<Width>;
    const aux_outputs &more = work.aux;
    if (!more.row_length ||
        start_of_row(&more, rows_before(&more, first)) >= first + ROWS * WARP * SPAN)
        return;
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        const int64_t from = first + (slot_of(i) - 1) * SPAN,
                      end = min(from + SPAN, int64_t(work.length));
#pragma unroll 1
        for (uint32_t row = rows_before(&more, from); start_of_row(&more, row) < end; row++)
            visit(i, uint32_t(start_of_row(&more, row) - from), row);
    }
}

template <int Width>
__device__ inline void mark_row_starts(const slice &work, int64_t first, uint32_t (&masks)[ROWS]) {
    visit_row_starts<Width>(work, first,
                            [&](int i, uint32_t bit, uint32_t) { masks[i] |= 1U << bit; });
}

// A warp's part of a tile, once its place is known. Indices and counts are the slice's.
struct Placed {
    uint4 *segment;
    int64_t first;           // the index of the segment's first element
    uint32_t count, fitting; // how many it keeps, and for how many of those the output has room
    uint32_t offset;         // how many are kept before it
    uint32_t past_kept;      // 1 more than the index of the last of those
};

template <int Width>
__device__ inline void write_inverse(const slice &work, const Placed &part,
                                     const uint32_t (&masks)[ROWS],
                                     const uint32_t (&places)[ROWS]) {
    constexpr uint32_t SPAN = PER_VECTOR<Width>;
    const aux_outputs &more = work.aux;
#pragma unroll
    for (int row = 0; row < ROWS; row++)
#pragma unroll(SPAN < 4 ? SPAN : 4)
        for (uint32_t step = 0; step < SPAN; step++) {
            const uint32_t within = step * WARP + lane_id();
            const uint32_t owner =
                __shfl_sync(WHOLE_WARP, masks[row] | places[row] << 16, within / SPAN);
            const uint32_t through =
                part.offset + (owner >> 16) + __popc(owner << (31 - within % SPAN));
            const uint32_t index = uint32_t(part.first) + row * WARP * SPAN + within;
            if (index < work.length)
                put_number(&more.inverse, more.start + index, more.kept_before + through - 1);
        }
}

// The values, and the outputs that have an entry for each. It spoils the segment.
template <int Width, unsigned Extras>
__device__ inline void write_kept(const slice &work, const Placed &part,
                                  const uint32_t (&masks)[ROWS], const uint32_t (&places)[ROWS],
                                  uint32_t recipe_of_lane) {
    // So few are listed beside the segment, and their values are then written from the list.
    constexpr uint32_t FEW = 2 * WARP;
    __shared__ uint16_t short_lists[WARP][FEW];
    const aux_outputs &more = work.aux;
    const bool are_few = part.count <= FEW;
    uint16_t *const list =
        are_few ? short_lists[warp_id()] : reinterpret_cast<uint16_t *>(part.segment);
    auto *const out = static_cast<Element<Width> *>(work.out) + part.offset;
    if (!are_few) {
        if (part.fitting)
            squeeze<Width>(part.segment, masks, places, out, part.fitting, recipe_of_lane);
        if (!(Extras & (AUX_CARRY | AUX_COUNTS | AUX_INDICES))) return;
        __syncwarp();
    }

    uint64_t previous = index_of_kept(more, part.past_kept);
    uint32_t done = 0;
    const auto write_up_to = [&](uint32_t end) {
        __syncwarp();
        previous = write_listed<Extras>(more, more.start + part.first, list, end - done,
                                        more.kept_before + part.offset + done, previous);
        done = end;
        __syncwarp();
    };
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        // The segment has room to list only half of its bytes.
        if (Width == 1 && row == ROWS / 2 &&
            part.count > SEGMENT_VECTORS * VECTOR_BYTES / sizeof *list)
            write_up_to(__shfl_sync(WHOLE_WARP, places[row], 0));
        uint16_t *to = list + places[row] - done;
        for (uint32_t mask = masks[row]; mask; mask &= mask - 1)
            *to++ = (slot_of(row) - 1) * PER_VECTOR<Width> + __ffs(mask) - 1;
    }
    write_up_to(part.count);
    if (!are_few) return;
#pragma unroll 1
    for (uint32_t i = lane_id(); i < part.fitting; i += WARP)
        out[i] = reinterpret_cast<const Element<Width> *>(part.segment + 1)[list[i]];
}

template <int Width, unsigned Extras>
__device__ inline void write_all(const slice &work, const Placed &part,
                                 const uint32_t (&masks)[ROWS], uint32_t recipe_of_lane) {
    const aux_outputs &more = work.aux;
    uint32_t places[ROWS];
    find_places<Width>(masks, places);
    if (Extras & AUX_ROWS)
        visit_row_starts<Width>(work, part.first, [&](int i, uint32_t bit, uint32_t row) {
            put_number(&more.offsets, more.first_row + row,
                       more.kept_before + part.offset + places[i] +
                           __popc(masks[i] & ((1U << bit) - 1)));
        });
    if (Extras & AUX_INVERSE && more.inverse.capacity)
        write_inverse<Width>(work, part, masks, places);
    if (part.count) write_kept<Width, Extras>(work, part, masks, places, recipe_of_lane);
}

// For one thread, when the slice is done.
__device__ inline void finish_extras(const slice &work, uint32_t count, uint32_t past_kept) {
    finish_aux(&work, count, index_of_kept(work.aux, past_kept));
    __threadfence();
}
