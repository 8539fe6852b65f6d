// How a gather takes in packed records of any size. A warp's segment holds a whole number of them,
// which its lanes go through in rounds; bit r of a lane's first mask is for its record in round r.
#pragma once

#include "kernels/cuda/squeeze.cuh"

template <int Unit> struct Piece { using type = Element<Unit>; };
template <> struct Piece<VECTOR_BYTES> { using type = uint4; };

// Unit divides the addresses of all records, in the input and the output. A Test is called with
// the addresses of a record and of the one before.
template <source Source, uint32_t Size, uint32_t Unit, class Test> struct RecordInput {
    static constexpr source SOURCE = Source;
    // Room for the record before the first, and for the output's skew.
    static constexpr uint32_t LEAD_VECTORS = (Size + VECTOR_BYTES - 1) / VECTOR_BYTES;
    static constexpr uint32_t PER_WARP =
        ((SEGMENT_VECTORS - LEAD_VECTORS - 1) * VECTOR_BYTES + Unit) / Size;
    static constexpr uint32_t ROUNDS = (PER_WARP + WARP - 1) / WARP;
    static_assert(ROUNDS <= 32 &&
                  PER_WARP * Size >= SEGMENT_VECTORS * VECTOR_BYTES - SEGMENT_SPARE_BYTES);

    const slice &work;
    const Test passes;
    const uint32_t warp = common_warp_id();
    const uint32_t per_tile = blockDim.x / WARP * PER_WARP;
    const uint32_t tile_count = (uint32_t(work.length) + per_tile - 1) / per_tile;

    struct Share {
        const char *from;
        uint32_t count, skew;
        bool has_previous;
    };

    __device__ Share share_of(uint32_t tile) const {
        const uint32_t start = tile * per_tile + warp * PER_WARP, length = work.length;
        const char *from = static_cast<const char *>(work.a) + start * Size;
        return {from, min(length - min(start, length), PER_WARP),
                uint32_t(uintptr_t(from) % VECTOR_BYTES), start || work.has_previous};
    }

    __device__ static const char *record_in(const uint4 *segment, const Share &share,
                                            uint32_t round) {
        const uint32_t wanted = round * WARP + lane_id();
        const uint32_t index = round + 1 < ROUNDS ? wanted : min(wanted, PER_WARP - 1);
        return static_cast<const char *>(__builtin_assume_aligned(
            reinterpret_cast<const char *>(segment + LEAD_VECTORS) + share.skew + index * Size,
            Unit));
    }

    template <class Feed>
    __device__ void start_loading(Feed &feed, uint32_t tile, uint4 *segment) const {
        const Share share = share_of(tile);
        const uint32_t lead = Source == SOURCE_NEIGHBOURS && share.has_previous
                                  ? (Size + VECTOR_BYTES - 1 - share.skew) / VECTOR_BYTES
                                  : 0;
        const uint32_t own = (share.skew + share.count * Size + VECTOR_BYTES - 1) / VECTOR_BYTES;
        feed.start(segment + LEAD_VECTORS - lead,
                   reinterpret_cast<const uint4 *>(share.from - share.skew) - lead,
                   share.count ? lead + own : 0);
    }

    __device__ void test(uint32_t tile, const uint4 *segment, uint32_t (&masks)[ROWS]) const {
        const Share share = share_of(tile);
        uint32_t bits = 0;
#pragma unroll(Test::COPIES < ROUNDS ? 1 : ROUNDS)
        for (uint32_t round = 0; round < ROUNDS; round++) {
            const char *record = record_in(segment, share, round);
            bits |= uint32_t(passes(record, Source == SOURCE_NEIGHBOURS ? record - Size : record))
                    << round;
        }
        if (Source == SOURCE_NEIGHBOURS && !share.has_previous && lane_id() == 0) bits |= 1;
        const uint32_t my_rounds = (share.count + WARP - 1 - lane_id()) / WARP;
        masks[0] =
            (work.predicate.negate ? ~bits : bits) & uint32_t((uint64_t{1} << my_rounds) - 1);
    }

    // The first `count` marked records, from that place in the output on. It spoils the segment.
    __device__ void write(uint32_t tile, uint4 *segment, const uint32_t (&masks)[ROWS],
                          uint32_t offset, uint32_t count) const {
        using T = typename Piece<Unit>::type;
        const Share share = share_of(tile);
        uint8_t *const out = static_cast<uint8_t *>(work.out) + offset * Size;
        const uint32_t skew = uintptr_t(out) % VECTOR_BYTES;
        T *to = reinterpret_cast<T *>(reinterpret_cast<char *>(segment) + skew);
#pragma unroll
        for (uint32_t round = 0; round < ROUNDS; round++) {
            const bool is_kept = masks[0] >> round & 1;
            const uint32_t kept = __ballot_sync(WHOLE_WARP, is_kept);
            const T *from = reinterpret_cast<const T *>(record_in(segment, share, round));
            T *mine = to + __popc(kept & ((1U << lane_id()) - 1)) * (Size / Unit);
            T pieces[Size / Unit];
#pragma unroll
            for (uint32_t i = 0; i < Size / Unit; i++)
                if (is_kept) pieces[i] = from[i];
            __syncwarp();
#pragma unroll
            for (uint32_t i = 0; i < Size / Unit; i++)
                if (is_kept) mine[i] = pieces[i];
            to += __popc(kept) * (Size / Unit);
        }
        __syncwarp();
        flush<1>(segment, out - skew, skew, skew + count * Size);
    }
};
