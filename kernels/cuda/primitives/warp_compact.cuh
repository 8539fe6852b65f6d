// Warp-level stream compaction: writing out the flagged elements of a segment in shared memory.
#pragma once

#include "kernels/cuda/primitives/vector.cuh"
#include "kernels/cuda/primitives/warp.cuh"

using Ranks = uint32_t[STRIPES];

// The index in a segment of this lane's vector in stripe s.
__device__ inline uint32_t slot_of(int s) { return 1 + s * WARP + lane_id(); }

// For a whole warp: starts copying `count` vectors, of which only so many bytes are in the array.
template <bool First = true, bool Last = true, class Copy>
__device__ inline void start_copy(Copy &copy, uint4 *to, const uint4 *from, uint32_t count,
                                  uint32_t bytes_left) {
    const uint32_t whole = min(count, bytes_left / VECTOR_BYTES);
    copy.template start<First, Last>(to, from, whole);
    if (whole == count) return;
    if (lane_id() == 0) to[whole] = load_partial(from + whole, bytes_left % VECTOR_BYTES);
    __syncwarp(); // that store, before other lanes read the segment
}

// The exclusive prefix sum of the flags, for this lane in each stripe. One warp scan serves all
// stripes, in bit fields just wide enough for a stripe's total.
template <int Width> __device__ inline void rank_flags(const Masks &masks, Ranks &ranks) {
    constexpr int FIELD_BYTES = Width < 4 ? 2 : 1;
    using Fields = Element<STRIPES * FIELD_BYTES>;
    const auto field = [](Fields all, int s) {
        return uint32_t(Element<FIELD_BYTES>(all >> 8 * FIELD_BYTES * s));
    };
    Fields mine = 0;
#pragma unroll
    for (int s = 0; s < STRIPES; s++) mine |= Fields(__popc(masks[s])) << 8 * FIELD_BYTES * s;
    const Fields running = warp_inclusive_sum(mine);
    const Fields totals = __shfl_sync(FULL_WARP, running, WARP - 1);
    uint32_t earlier_stripes = 0;
#pragma unroll
    for (int s = 0; s < STRIPES; s++) {
        ranks[s] = earlier_stripes + field(running - mine, s);
        earlier_stripes += field(totals, s);
    }
}

// For a 4-bit mask over a word's bytes: the __byte_perm selector that compacts them low and fills
// with zeros, and above it how many bits they take. Lane i holds entry i of this table.
__device__ inline uint32_t permute_entry(uint32_t mask) {
    uint32_t selector = 0x4444;
    for (int byte = 3; byte >= 0; byte--)
        if (mask >> byte & 1) selector = selector << 4 | byte;
    return (selector & 0xffff) | 8 * __popc(mask & 0xf) << 16;
}

// Byte stores are bound by bank conflicts, so a lane stores each word that it completes. That
// clears earlier lanes' bytes in the word, so those are stored afterwards.
__device__ inline void compact_bytes(uint4 *segment, Vector<1> x, uint32_t mask, uint32_t rank,
                                     uint32_t permute) {
    uint32_t *words = reinterpret_cast<uint32_t *>(segment);
    uint32_t bit = 8 * rank, pending = 0;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const uint32_t entry = __shfl_sync(FULL_WARP, permute, mask >> 4 * i);
        const uint32_t packed = __byte_perm(x.words[i], 0, entry);
        const uint32_t next = bit + (entry >> 16);
        pending |= __funnelshift_l(0, packed, bit);
        if ((next ^ bit) & 32) {
            words[bit / 32] = pending;
            pending = __funnelshift_l(packed, 0, bit);
        }
        bit = next;
    }
    __syncwarp(); // the word stores above, before the byte stores below
    const uint32_t end = bit / 8, word_start = end & ~3U;
#pragma unroll
    for (uint32_t i = 0; i < 3; i++)
        if (word_start + i >= rank && word_start + i < end)
            reinterpret_cast<uint8_t *>(segment)[word_start + i] = pending >> 8 * i;
}

// Compacts the flagged elements to the front of the segment, after a gap of `skew`.
template <int Width>
__device__ inline void compact_segment(uint4 *segment, const Masks &masks, const Ranks &ranks,
                                       uint32_t skew, uint32_t permute) {
    Vector<Width> stripes[STRIPES];
#pragma unroll
    for (int s = 0; s < STRIPES; s++) stripes[s].whole = segment[slot_of(s)];
    __syncwarp(); // compacting in place: every lane's reads, before any lane's writes
#pragma unroll
    for (int s = STRIPES - 1; s >= 0; s--) { // downwards, for compact_bytes()
        if constexpr (Width == 1) {
            compact_bytes(segment, stripes[s], masks[s], skew + ranks[s], permute);
        } else {
            auto *to = reinterpret_cast<Element<Width> *>(segment) + skew + ranks[s];
#pragma unroll
            for (uint32_t i = 0; i < PER_VECTOR<Width>; i++)
                if (masks[s] >> i & 1) *to++ = stripes[s].elements[i];
        }
    }
    __syncwarp(); // those writes, before store_segment() reads them
}

// Copies elements [skew, end) of the segment to the same indices of `to`, in aligned vectors.
template <int Width>
__device__ inline void store_segment(const uint4 *segment, Element<Width> *to, uint32_t skew,
                                     uint32_t end) {
    constexpr uint32_t SPAN = PER_VECTOR<Width>;
#pragma unroll
    for (int s = 0; s < STRIPES; s++)
        if (slot_of(s) < end / SPAN)
            reinterpret_cast<uint4 *>(to)[slot_of(s)] = segment[slot_of(s)];
    // Half the warp takes the first vector, and half the partial one at the end.
    const uint32_t within = lane_id() % (WARP / 2);
    const uint32_t i = within + (lane_id() < WARP / 2 ? 0 : max(end / SPAN, 1U) * SPAN);
    if (within < SPAN && i >= skew && i < end)
        to[i] = reinterpret_cast<const Element<Width> *>(segment)[i];
}

// Writes the first `count` flagged elements, and overwrites the segment. Many are compacted in
// shared memory for coalesced stores; a few are scattered directly.
template <int Width>
__device__ inline void warp_compact(uint4 *segment, const Masks &masks, const Ranks &ranks,
                                    Element<Width> *out, uint32_t count, uint32_t permute) {
    constexpr uint32_t FEW = STRIPES * WARP * PER_VECTOR<Width> / 12;
    if (count > FEW) {
        const uint32_t skew = uintptr_t(out) % VECTOR_BYTES / Width;
        compact_segment<Width>(segment, masks, ranks, skew, permute);
        store_segment<Width>(segment, out - skew, skew, skew + count);
        return;
    }
#pragma unroll
    for (int s = 0; s < STRIPES; s++) {
        const auto *from = reinterpret_cast<const Element<Width> *>(segment + slot_of(s));
        uint32_t rank = ranks[s];
        for (uint32_t mask = masks[s]; mask && rank < count; mask &= mask - 1)
            out[rank++] = from[__ffs(mask) - 1];
    }
}
