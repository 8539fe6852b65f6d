// Auxiliary outputs fused into stream compaction, with the logic that a separate pass would use. A
// kernel has code only for the set in Aux, since all of them together would spill registers.
#pragma once

#include "kernels/cuda/primitives/warp_compact.cuh"
#include "kernels/passes/chunk.h"

// A kept element's index in the job, from 1 past its index in the slice; 0 is the last one before.
__device__ inline uint64_t index_of_kept(const aux_outputs &aux, uint32_t past) {
    return past ? aux.start + past - 1 : aux.last_kept;
}

// Writes the outputs of the listed elements. The first has this rank in the job's outputs, and
// follows the kept element at index `previous`. Returns the index of the last.
template <unsigned Aux>
__device__ inline uint64_t write_listed(const aux_outputs &aux, uint64_t start,
                                        const uint16_t *list, uint32_t count, uint64_t rank,
                                        uint64_t previous) {
    const flagged_chunk chunk{start, 0, list, count, lane_id(), WARP};
    if (Aux & AUX_CARRY) move_elements(&chunk, &aux.carry, 0, &aux.carried, rank);
    if (Aux & AUX_INDICES && aux.indices.capacity) store_indices(&chunk, 0, aux.indices, rank);
    if (Aux & AUX_COUNTS && aux.counts.capacity) {
        store_gaps(&chunk, aux.counts, rank);
        if (lane_id() == 0 && rank) put_number(&aux.counts, rank - 1, start + list[0] - previous);
    }
    return start + list[count - 1];
}

// Calls visit(stripe, bit, row) for each row that starts among this lane's elements. `first` is the
// index in the slice of the segment's first element.
template <int Width, class Visit>
__device__ inline void visit_row_starts(const slice &work, int64_t first, Visit visit) {
    constexpr uint32_t SPAN = PER_VECTOR<Width>;
    const aux_outputs &aux = work.aux;
    if (!aux.row_length ||
        start_of_row(&aux, rows_before(&aux, first)) >= first + STRIPES * WARP * SPAN)
        return;
#pragma unroll
    for (int s = 0; s < STRIPES; s++) {
        const int64_t from = first + (slot_of(s) - 1) * SPAN,
                      end = min(from + SPAN, int64_t(work.length));
#pragma unroll 1
        for (uint32_t row = rows_before(&aux, from); start_of_row(&aux, row) < end; row++)
            visit(s, uint32_t(start_of_row(&aux, row) - from), row);
    }
}

template <int Width>
__device__ inline void flag_row_starts(const slice &work, int64_t first, Masks &masks) {
    visit_row_starts<Width>(work, first,
                            [&](int s, uint32_t bit, uint32_t) { masks[s] |= 1U << bit; });
}

// A warp's part of a tile, once its prefix is known. Indices and counts are within the slice.
struct WarpPart {
    uint4 *segment;
    int64_t first;           // the index of the segment's first element
    uint32_t count, fitting; // how many it keeps, and how many of those fit the output's capacity
    uint32_t offset;         // how many are kept before it
    uint32_t past_kept;      // 1 past the index of the last of those
};

template <int Width>
__device__ inline void write_inverse(const slice &work, const WarpPart &part, const Masks &masks,
                                     const Ranks &ranks) {
    constexpr uint32_t SPAN = PER_VECTOR<Width>;
    const aux_outputs &aux = work.aux;
#pragma unroll
    for (int s = 0; s < STRIPES; s++)
#pragma unroll(SPAN < 4 ? SPAN : 4)
        for (uint32_t step = 0; step < SPAN; step++) {
            const uint32_t within = step * WARP + lane_id();
            const uint32_t owner = __shfl_sync(FULL_WARP, masks[s] | ranks[s] << 16, within / SPAN);
            const uint32_t through =
                part.offset + (owner >> 16) + __popc(owner << (31 - within % SPAN));
            const uint32_t index = uint32_t(part.first) + s * WARP * SPAN + within;
            if (index < work.length)
                put_number(&aux.inverse, aux.start + index, aux.kept_before + through - 1);
        }
}

// Writes the values, and the outputs that have an entry for each. It overwrites the segment.
template <int Width, unsigned Aux>
__device__ inline void write_kept(const slice &work, const WarpPart &part, const Masks &masks,
                                  const Ranks &ranks, uint32_t permute) {
    // Up to FEW indices are listed outside the segment, and the values are gathered by that list.
    constexpr uint32_t FEW = 2 * WARP;
    __shared__ uint16_t short_lists[WARP][FEW];
    const aux_outputs &aux = work.aux;
    const bool are_few = part.count <= FEW;
    uint16_t *const list =
        are_few ? short_lists[warp_id()] : reinterpret_cast<uint16_t *>(part.segment);
    auto *const out = static_cast<Element<Width> *>(work.out) + part.offset;
    if (!are_few) {
        if (part.fitting)
            warp_compact<Width>(part.segment, masks, ranks, out, part.fitting, permute);
        if (!(Aux & (AUX_CARRY | AUX_COUNTS | AUX_INDICES))) return;
        __syncwarp(); // warp_compact()'s reads of the segment, before the list overwrites it
    }

    uint64_t previous = index_of_kept(aux, part.past_kept);
    uint32_t done = 0;
    const auto write_up_to = [&](uint32_t end) {
        __syncwarp(); // the lanes' writes to the list, before its reads
        previous = write_listed<Aux>(aux, aux.start + part.first, list, end - done,
                                     aux.kept_before + part.offset + done, previous);
        done = end;
        __syncwarp(); // those reads, before the list is refilled
    };
#pragma unroll
    for (int s = 0; s < STRIPES; s++) {
        // With 1-byte elements, the segment can hold the indices of only half of them.
        if (Width == 1 && s == STRIPES / 2 &&
            part.count > SEGMENT_VECTORS * VECTOR_BYTES / sizeof *list)
            write_up_to(__shfl_sync(FULL_WARP, ranks[s], 0));
        uint16_t *to = list + ranks[s] - done;
        for (uint32_t mask = masks[s]; mask; mask &= mask - 1)
            *to++ = (slot_of(s) - 1) * PER_VECTOR<Width> + __ffs(mask) - 1;
    }
    write_up_to(part.count);
    if (!are_few) return;
#pragma unroll 1
    for (uint32_t i = lane_id(); i < part.fitting; i += WARP)
        out[i] = reinterpret_cast<const Element<Width> *>(part.segment + 1)[list[i]];
}

template <int Width, unsigned Aux>
__device__ inline void write_with_aux(const slice &work, const WarpPart &part, const Masks &masks,
                                      uint32_t permute) {
    const aux_outputs &aux = work.aux;
    uint32_t ranks[STRIPES];
    rank_flags<Width>(masks, ranks);
    if (Aux & AUX_ROWS)
        visit_row_starts<Width>(work, part.first, [&](int s, uint32_t bit, uint32_t row) {
            put_number(&aux.offsets, aux.first_row + row,
                       aux.kept_before + part.offset + ranks[s] +
                           __popc(masks[s] & ((1U << bit) - 1)));
        });
    if (Aux & AUX_INVERSE && aux.inverse.capacity) write_inverse<Width>(work, part, masks, ranks);
    if (part.count) write_kept<Width, Aux>(work, part, masks, ranks, permute);
}

// For one thread, when the slice is done.
__device__ inline void publish_aux(const slice &work, uint32_t count, uint32_t past_kept,
                                   bool tells_host) {
    finish_aux(&work, count, index_of_kept(work.aux, past_kept));
    if (tells_host) __threadfence(); // release: these stores, before publish_result()
}
