// How a gather takes in a slice: a tile for each block, and of that a segment for each warp.
#pragma once

#include "kernels/cuda/squeeze.cuh"

// The slice as whole aligned vectors; its own elements are [begin, end) of theirs.
template <source Source, int Width, class Judge = PrecompiledJudge<Source>> struct Input {
    static constexpr source SOURCE = Source;
    static constexpr int WIDTH = Width;
    static constexpr uint32_t SPAN = PER_VECTOR<Width>, PER_WARP = ROWS * WARP;
    const slice &work;
    const Judge judge;
    const uint32_t warp = common_warp_id();
    const uint32_t recipe_of_lane = packing_recipe(lane_id());
    const uint32_t begin = uintptr_t(work.a) % VECTOR_BYTES / Width;
    const uint32_t end = begin + work.length;
    const uint32_t vector_count = (end + SPAN - 1) / SPAN;
    const uint32_t tile_count = (vector_count + ROWS * blockDim.x - 1) / (ROWS * blockDim.x);
    const uint4 *const vectors =
        reinterpret_cast<const uint4 *>(static_cast<const char *>(work.a) - begin * Width);

    __device__ uint32_t warp_start(uint32_t tile) const {
        return tile * ROWS * blockDim.x + warp * PER_WARP;
    }

    // In the slice, of this warp's first element.
    __device__ int64_t first_index(uint32_t tile) const {
        return int64_t(warp_start(tile)) * SPAN - begin;
    }

    // 1 past the index of the last element that this lane keeps; 0 with none.
    __device__ uint32_t past_last(uint32_t tile, const uint32_t (&masks)[ROWS]) const {
        uint32_t mask = masks[0], slot = slot_of(0);
#pragma unroll
        for (int row = 1; row < ROWS; row++) {
            slot = masks[row] ? slot_of(row) : slot;
            mask = masks[row] ? masks[row] : mask;
        }
        return mask ? uint32_t(first_index(tile)) + (slot - 1) * SPAN + 32 - __clz(mask) : 0;
    }

    template <class Feed>
    __device__ void start_loading(Feed &feed, uint32_t tile, uint4 *segment) const {
        const uint32_t start = warp_start(tile);
        const bool has_lead =
            Source == SOURCE_NEIGHBOURS && (start || (work.has_previous && !begin));
        feed.start(segment + 1 - has_lead, vectors + start - has_lead,
                   start < vector_count ? has_lead + min(vector_count - start, PER_WARP) : 0);
    }

    __device__ void test(uint32_t tile, const uint4 *segment, uint32_t (&masks)[ROWS]) const {
        const uint32_t start = warp_start(tile);
        const bool leads = start + lane_id() == 0;
        Vector<Width> rows[ROWS], earlier[ROWS];
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            const auto *at = reinterpret_cast<const Element<Width> *>(segment + slot_of(row));
            rows[row].whole = segment[slot_of(row)];
            if (Source == SOURCE_NEIGHBOURS) earlier[row] = predecessors(rows[row], at[-1]);
        }
        judge(rows, Source == SOURCE_ELEMENT ? rows : earlier, masks);
        if (Source == SOURCE_NEIGHBOURS && leads && !work.has_previous) masks[0] |= 1U << begin;
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            masks[row] ^= work.predicate.negate ? FULL_MASK<Width> : 0;
        if (leads) masks[0] &= ~0U << begin;
        if (start + PER_WARP < vector_count) return;
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            masks[row] &= mask_before<Width>((start + slot_of(row) - 1) * SPAN, end);
    }

    // The first `count` marked elements, from that place in the output on. It spoils the segment.
    __device__ void write(uint32_t, uint4 *segment, const uint32_t (&masks)[ROWS], uint32_t offset,
                          uint32_t count) const {
        uint32_t places[ROWS];
        find_places<Width>(masks, places);
        squeeze<Width>(segment, masks, places, static_cast<Element<Width> *>(work.out) + offset,
                       count, recipe_of_lane);
    }
};
