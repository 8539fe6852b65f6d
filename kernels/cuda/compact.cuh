// The gather sink, in one pass. A block holds three tiles in shared memory: in each round it starts
// to load one, counts the next and writes the oldest. So a count is public a round before others
// need it, and a tile's offset is the block's last offset plus the counts in between.
//
// Tiles are claimed by ticket, so a block waits only for blocks that already run, whatever else
// occupies the GPU. It is safe in place: a tile is written once all before it are counted, and
// those are out of global memory by then.
#pragma once

#include "kernels/cuda/extras.cuh"
#include "kernels/cuda/feed.cuh"

constexpr uint32_t NO_TILE = ~0U;
constexpr uint32_t COUNTED = 1U << 31;

// What a stretch of the slice keeps: how many and, if runs are counted, 1 past the last's index.
template <bool WithLast> struct Kept {
    uint32_t count, past_last;

    __device__ Kept operator+(Kept other) const {
        return {count + other.count, WithLast ? max(past_last, other.past_last) : 0};
    }
    __device__ Kept over_warp() const {
        return {warp_sum(count), WithLast ? warp_highest(past_last) : 0};
    }
    // The sum of the first few.
    __device__ static Kept of(const Kept (&list)[WARP], uint32_t few) {
        return (lane_id() < few ? list[lane_id()] : Kept{}).over_warp();
    }
};

// What each tile keeps, in global memory, as one word that is 0 until it is known.
template <bool WithLast> struct Ledger {
    using Word = Element<WithLast ? 8 : 4>;
    volatile Word *const words;

    // The last warp to add its part to the block's tally makes the whole public.
    __device__ void publish(uint32_t tile, Kept<WithLast> &tally, Kept<WithLast> part) const {
        constexpr uint32_t ONE_WARP = 1U << 24;
        if (WithLast) atomicMax(&tally.past_last, part.past_last);
        const uint32_t sum =
            atomicAdd(&tally.count, ONE_WARP | part.count) + (ONE_WARP | part.count);
        if (sum / ONE_WARP != blockDim.x / WARP) return;
        const uint64_t past_last = WithLast ? atomicMax(&tally.past_last, 0) : 0;
        words[tile] = Word(past_last << 32 | COUNTED | sum % ONE_WARP);
        tally.count = 0;
    }

    // An early read of the first word that await() will want.
    __device__ Word peek(uint32_t from, uint32_t to) const {
        return from + threadIdx.x < to ? words[from + threadIdx.x] : 0;
    }

    // This thread's share of tiles [from, to).
    __device__ Kept<WithLast> await(uint32_t from, uint32_t to, Word word) const {
        Kept<WithLast> sum{};
        for (uint32_t tile = from + threadIdx.x; tile < to; tile += blockDim.x, word = 0) {
            while (!word) word = words[tile];
            sum = sum + Kept<WithLast>{uint32_t(word) - COUNTED, uint32_t(uint64_t(word) >> 32)};
        }
        return sum;
    }
};

// What warps tell each other at a round's barrier.
template <class Kept> struct Exchange {
    uint32_t ticket;
    Kept counted[WARP]; // by warp, in the tile being counted
    Kept skipped[WARP]; // by warp, its share of the tiles up to the one being written
};

// `input` is an Input or, without extras, a RecordInput.
template <unsigned Extras, class In>
__device__ inline void compact(const launch &job, const In &input) {
    constexpr bool HAS_RUNS = Extras & AUX_COUNTS;
    using Sum = Kept<HAS_RUNS>;
    extern __shared__ uint4 segments[];
    __shared__ Exchange<Sum> exchanges[2];
    __shared__ Sum tally;
    if (threadIdx.x == 0) tally = {};
    const Ledger<HAS_RUNS> ledger{
        reinterpret_cast<typename Ledger<HAS_RUNS>::Word *>(job.meeting->tile_counts)};
    Feed feed;
    const uint32_t warps = blockDim.x / WARP;
    const uint32_t capacity = min(job.slice.capacity, job.slice.length);

    struct Stage {
        uint32_t tile;
        uint4 *segment;
    };
    uint4 *const own = segments + input.warp * COMPACT_STAGES * SEGMENT_VECTORS;
    Stage loading{NO_TILE, own}, counting{NO_TILE, own + SEGMENT_VECTORS},
        writing{NO_TILE, own + 2 * SEGMENT_VECTORS};
    uint32_t masks[ROWS] = {}, warp_count = 0; // of the tile being written
    Sum earlier_warps{}, before_known{};
    uint32_t known_tile = 0, total = 0;

    for (uint32_t round = 0;; round++) {
        Exchange<Sum> &exchange = exchanges[round % 2];
        uint32_t ticket = NO_TILE;
        // The compiler would make the whole warp wait for an atomicAdd().
        if (threadIdx.x == 0 && (round == 0 || loading.tile != NO_TILE))
            ticket = atomicInc(&job.meeting->tickets, NO_TILE - 1);
        if (loading.tile != NO_TILE) input.start_loading(feed, loading.tile, loading.segment);
        const uint32_t wanted_tile = writing.tile == NO_TILE ? known_tile : writing.tile;
        const auto peeked = ledger.peek(known_tile, wanted_tile);

        uint32_t new_masks[ROWS] = {};
        Sum counted{}, skipped{};
        if (counting.tile != NO_TILE) {
            feed.await();
            input.test(counting.tile, counting.segment, new_masks);
            if constexpr (Extras & AUX_ROWS && In::SOURCE == SOURCE_NEIGHBOURS)
                mark_row_starts<In::WIDTH>(job.slice, input.first_index(counting.tile), new_masks);
            if constexpr (HAS_RUNS) counted.past_last = input.past_last(counting.tile, new_masks);
            counted.count = count_bits(new_masks);
            counted = counted.over_warp();
            if (lane_id() == 0) ledger.publish(counting.tile, tally, counted);
        }
        if (known_tile + input.warp * WARP < wanted_tile)
            skipped = ledger.await(known_tile, wanted_tile, peeked).over_warp();
        if (lane_id() == 0) {
            exchange.counted[input.warp] = counted;
            exchange.skipped[input.warp] = skipped;
        }
        if (threadIdx.x == 0) exchange.ticket = ticket < input.tile_count ? ticket : NO_TILE;
        __syncthreads();

        known_tile = wanted_tile;
        before_known = before_known + Sum::of(exchange.skipped, warps);
        const Sum before = before_known + earlier_warps;
        const uint32_t fitting = min(warp_count, capacity - min(before.count, capacity));
        if constexpr (Extras != 0) {
            if (writing.tile != NO_TILE)
                write_all<In::WIDTH, Extras>(job.slice,
                                             {writing.segment, input.first_index(writing.tile),
                                              warp_count, fitting, before.count, before.past_last},
                                             masks, input.recipe_of_lane);
        } else if (fitting) {
            input.write(writing.tile, writing.segment, masks, before.count, fitting);
        }
        __syncwarp();

        earlier_warps = Sum::of(exchange.counted, input.warp);
        warp_count = counted.count;
        total += earlier_warps.count + warp_count; // the block's, in its last warp
#pragma unroll
        for (int row = 0; row < ROWS; row++) masks[row] = new_masks[row];
        const Stage claimed{__shfl_sync(WHOLE_WARP, exchange.ticket, 0), writing.segment};
        writing = counting;
        counting = loading;
        loading = claimed;
        if ((loading.tile & counting.tile & writing.tile) == NO_TILE) break;
    }

    const auto finish = [&](uint32_t count, uint32_t past_last) {
        if (Extras & (AUX_COUNTS | AUX_ROWS)) finish_extras(job.slice, count, past_last);
    };
    __syncthreads();
    if (!__syncthreads_or(threadIdx.x == blockDim.x - 1 &&
                          arrive(job, total, tally.past_last, finish)))
        return;
    for (uint32_t tile = threadIdx.x; tile < input.tile_count; tile += blockDim.x)
        ledger.words[tile] = 0;
}
