// How a warp writes out the chosen elements of its segment, which is in shared memory.
#pragma once

#include "kernels/cuda/vector.cuh"
#include "kernels/cuda/warp.cuh"

// This lane's vector in a row of a segment.
__device__ inline uint32_t slot_of(int row) { return 1 + row * WARP + lane_id(); }

// How many chosen elements come before this lane's in each row. One running sum serves all rows,
// in fields just wide enough for a row's total.
template <int Width>
__device__ inline void find_places(const uint32_t (&masks)[ROWS], uint32_t (&places)[ROWS]) {
    constexpr int FIELD_BYTES = Width < 4 ? 2 : 1;
    using Fields = Element<ROWS * FIELD_BYTES>;
    const auto field = [](Fields all, int row) {
        return uint32_t(Element<FIELD_BYTES>(all >> 8 * FIELD_BYTES * row));
    };
    Fields mine = 0;
#pragma unroll
    for (int row = 0; row < ROWS; row++)
        mine |= Fields(__popc(masks[row])) << 8 * FIELD_BYTES * row;
    const Fields running = warp_running_sum(mine);
    const Fields totals = __shfl_sync(WHOLE_WARP, running, WARP - 1);
    uint32_t earlier_rows = 0;
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        places[row] = earlier_rows + field(running - mine, row);
        earlier_rows += field(totals, row);
    }
}

// For the four bytes that a 4-bit mask chooses from: the __byte_perm selector that packs them low
// and fills up with zeros, and above it how many bits they take.
__device__ inline uint32_t packing_recipe(uint32_t mask) {
    uint32_t selector = 0x4444;
    for (int byte = 3; byte >= 0; byte--)
        if (mask >> byte & 1) selector = selector << 4 | byte;
    return (selector & 0xffff) | 8 * __popc(mask & 0xf) << 16;
}

// Storing bytes one by one is bound by bank conflicts, so lanes store the words that they finish.
// That clears any bytes of earlier lanes in such a word, which therefore store theirs afterwards.
__device__ inline void pack_bytes(uint4 *segment, Vector<1> x, uint32_t mask, uint32_t place,
                                  uint32_t recipe_of_lane) {
    uint32_t *words = reinterpret_cast<uint32_t *>(segment);
    uint32_t bit = 8 * place, pending = 0;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const uint32_t recipe = __shfl_sync(WHOLE_WARP, recipe_of_lane, mask >> 4 * i);
        const uint32_t packed = __byte_perm(x.words[i], 0, recipe);
        const uint32_t next = bit + (recipe >> 16);
        pending |= __funnelshift_l(0, packed, bit);
        if ((next ^ bit) & 32) {
            words[bit / 32] = pending;
            pending = __funnelshift_l(packed, 0, bit);
        }
        bit = next;
    }
    __syncwarp();
    const uint32_t end = bit / 8, word_start = end & ~3U;
#pragma unroll
    for (uint32_t i = 0; i < 3; i++)
        if (word_start + i >= place && word_start + i < end)
            reinterpret_cast<uint8_t *>(segment)[word_start + i] = pending >> 8 * i;
}

// Moves the chosen elements to the front of the segment, after a gap of `skew`.
template <int Width>
__device__ inline void pack(uint4 *segment, const uint32_t (&masks)[ROWS],
                            const uint32_t (&places)[ROWS], uint32_t skew,
                            uint32_t recipe_of_lane) {
    Vector<Width> rows[ROWS];
#pragma unroll
    for (int row = 0; row < ROWS; row++) rows[row].whole = segment[slot_of(row)];
    __syncwarp();
#pragma unroll
    for (int row = ROWS - 1; row >= 0; row--) { // downwards, for pack_bytes()
        if constexpr (Width == 1) {
            pack_bytes(segment, rows[row], masks[row], skew + places[row], recipe_of_lane);
        } else {
            auto *to = reinterpret_cast<Element<Width> *>(segment) + skew + places[row];
#pragma unroll
            for (uint32_t i = 0; i < PER_VECTOR<Width>; i++)
                if (masks[row] >> i & 1) *to++ = rows[row].elements[i];
        }
    }
    __syncwarp();
}

// Copies elements [skew, end) of the segment to the same places after `to`, which is aligned.
template <int Width>
__device__ inline void flush(const uint4 *segment, Element<Width> *to, uint32_t skew,
                             uint32_t end) {
    constexpr uint32_t SPAN = PER_VECTOR<Width>;
#pragma unroll
    for (int row = 0; row < ROWS; row++)
        if (slot_of(row) < end / SPAN)
            reinterpret_cast<uint4 *>(to)[slot_of(row)] = segment[slot_of(row)];
    // Half the warp takes the first vector, and half the unfinished one at the end.
    const uint32_t within = lane_id() % (WARP / 2);
    const uint32_t i = within + (lane_id() < WARP / 2 ? 0 : max(end / SPAN, 1U) * SPAN);
    if (within < SPAN && i >= skew && i < end)
        to[i] = reinterpret_cast<const Element<Width> *>(segment)[i];
}

// Writes the first `count` chosen elements, and spoils the segment.
template <int Width>
__device__ inline void squeeze(uint4 *segment, const uint32_t (&masks)[ROWS],
                               const uint32_t (&places)[ROWS], Element<Width> *out, uint32_t count,
                               uint32_t recipe_of_lane) {
    constexpr uint32_t FEW = ROWS * WARP * PER_VECTOR<Width> / 12;
    if (count > FEW) {
        const uint32_t skew = uintptr_t(out) % VECTOR_BYTES / Width;
        pack<Width>(segment, masks, places, skew, recipe_of_lane);
        flush<Width>(segment, out - skew, skew, skew + count);
        return;
    }
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        const auto *from = reinterpret_cast<const Element<Width> *>(segment + slot_of(row));
        uint32_t place = places[row];
        for (uint32_t mask = masks[row]; mask && place < count; mask &= mask - 1)
            out[place++] = from[__ffs(mask) - 1];
    }
}
