// Single-pass stream compaction with decoupled look-back. Each block runs a three-stage pipeline in
// shared memory: in a round it starts loading one tile, counts the next and writes the oldest. So a
// tile's count is published one stage early, and the look-back rarely spins. Tiles publish only
// their aggregate: a tile's exclusive prefix is the block's previous one plus the tiles in between.
//
// Tiles are claimed from an atomic counter, so a block waits only for blocks that are already
// running, whatever else occupies the GPU. It is safe in place: a tile is written only after all
// earlier tiles are counted, and those have been read into shared memory by then.
#pragma once

#include "kernels/cuda/primitives/async_copy.cuh"
#include "kernels/cuda/primitives/aux_outputs.cuh"
#include "kernels/cuda/primitives/grid.cuh"

// A GPU with little shared memory has smaller blocks, whose threads may then have more registers.
#if __CUDA_ARCH__ == 800 || (__CUDA_ARCH__ >= 900 && __CUDA_ARCH__ < 1200)
constexpr unsigned COMPACT_MAX_THREADS = 1024;
#else
constexpr unsigned COMPACT_MAX_THREADS = COMPACT_NARROW_THREADS;
#endif

constexpr uint32_t NO_TILE = ~0U;
constexpr uint32_t PUBLISHED = 1U << 31;

// The number of elements kept in a range and, for run lengths, 1 past the index of the last.
template <bool WithLast> struct Aggregate {
    uint32_t count, past_last;

    __device__ Aggregate operator+(Aggregate other) const {
        return {count + other.count, WithLast ? max(past_last, other.past_last) : 0};
    }
    __device__ Aggregate warp_reduce() const {
        return {warp_sum(count), WithLast ? warp_max(past_last) : 0};
    }
    // For a whole warp: the sum of the first n.
    __device__ static Aggregate sum_of(const Aggregate (&list)[WARP], uint32_t n) {
        return (lane_id() < n ? list[lane_id()] : Aggregate{}).warp_reduce();
    }
};

// Each tile's aggregate in global memory, as one word that is 0 until it is published. The volatile
// store in publish() pairs with the volatile loads in peek() and look_back(). Status and value
// share the word, so no fence is needed.
template <bool WithLast> struct TileState {
    using Word = Element<WithLast ? 8 : 4>;
    volatile Word *const words;

    // Each warp adds its part to the block's total in shared memory, and the last publishes it.
    __device__ void publish(uint32_t tile, Aggregate<WithLast> &block_total,
                            Aggregate<WithLast> part) const {
        constexpr uint32_t ONE_WARP = 1U << 24;
        if (WithLast) atomicMax(&block_total.past_last, part.past_last);
        const uint32_t sum =
            atomicAdd(&block_total.count, ONE_WARP | part.count) + (ONE_WARP | part.count);
        if (sum / ONE_WARP != blockDim.x / WARP) return;
        const uint64_t past_last = WithLast ? atomicMax(&block_total.past_last, 0) : 0;
        words[tile] = Word(past_last << 32 | PUBLISHED | sum % ONE_WARP);
        block_total.count = 0;
    }

    // Loads look_back()'s first word early, to hide the latency.
    __device__ Word peek(uint32_t from, uint32_t to) const {
        return from + threadIdx.x < to ? words[from + threadIdx.x] : 0;
    }

    // Spins until this thread's share of tiles [from, to) is published, and sums it.
    __device__ Aggregate<WithLast> look_back(uint32_t from, uint32_t to, Word word) const {
        Aggregate<WithLast> sum{};
        for (uint32_t tile = from + threadIdx.x; tile < to; tile += blockDim.x, word = 0) {
            while (!word) word = words[tile];
            sum = sum +
                  Aggregate<WithLast>{uint32_t(word) - PUBLISHED, uint32_t(uint64_t(word) >> 32)};
        }
        return sum;
    }
};

// What warps exchange at a round's barrier. It is double-buffered, so one barrier is enough.
template <class Aggregate> struct Exchange {
    uint32_t next_tile;
    Aggregate counted[WARP];  // by warp, in the tile being counted
    Aggregate lookback[WARP]; // by warp, its share of the look-back for the tile being written
};

// `input` is a VectorInput or, without auxiliary outputs, a RecordInput or a ColumnInput.
template <unsigned Aux, class In>
__device__ inline void compact(const kernel_params &params, const In &input) {
    constexpr bool HAS_RUNS = Aux & AUX_COUNTS;
    using Sum = Aggregate<HAS_RUNS>;
    extern __shared__ uint4 segments[];
    __shared__ Exchange<Sum> exchanges[2];
    __shared__ Sum block_total;
    if (threadIdx.x == 0) block_total = {};
    grid_state &grid = *params.owner.grid;
    const TileState<HAS_RUNS> tile_state{
        reinterpret_cast<typename TileState<HAS_RUNS>::Word *>(grid.tile_states)};
    AsyncCopy copy;
    const uint32_t warps = blockDim.x / WARP;
    const uint32_t capacity = min(params.slice.capacity, params.slice.length);

    struct Stage {
        uint32_t tile;
        uint4 *segment;
    };
    uint4 *const own = segments + input.warp * COMPACT_STAGES * SEGMENT_VECTORS;
    Stage loading{NO_TILE, own}, counting{NO_TILE, own + SEGMENT_VECTORS},
        writing{NO_TILE, own + 2 * SEGMENT_VECTORS};
    uint32_t masks[STRIPES] = {}, warp_count = 0; // of the tile being written
    Sum earlier_warps{}, prefix{};
    uint32_t prefix_tile = 0, total = 0;

    for (uint32_t round = 0;; round++) {
        Exchange<Sum> &exchange = exchanges[round % 2];
        uint32_t next_tile = NO_TILE;
        // Not atomicAdd(), for which the compiler would make the whole warp wait.
        if (threadIdx.x == 0 && (round == 0 || loading.tile != NO_TILE))
            next_tile = gridDim.x == 1 ? round : atomicInc(&grid.next_tile, NO_TILE - 1);
        if (loading.tile != NO_TILE) input.start_load(copy, loading.tile, loading.segment);
        const uint32_t target_tile = writing.tile == NO_TILE ? prefix_tile : writing.tile;
        const auto peeked = tile_state.peek(prefix_tile, target_tile);

        // Count one tile, and look back for the one that was counted in the last round.
        uint32_t new_masks[STRIPES] = {};
        Sum counted{}, lookback{};
        if (counting.tile != NO_TILE) {
            copy.wait();
            input.flag(counting.tile, counting.segment, new_masks);
            if constexpr (Aux & AUX_ROWS && In::SOURCE == SOURCE_NEIGHBOURS)
                flag_row_starts<In::WIDTH>(params.slice, input.first_index(counting.tile),
                                           new_masks);
            if constexpr (HAS_RUNS) counted.past_last = input.past_last(counting.tile, new_masks);
            counted.count = count_bits(new_masks);
            counted = counted.warp_reduce();
            if (lane_id() == 0) tile_state.publish(counting.tile, block_total, counted);
        }
        if (prefix_tile + input.warp * WARP < target_tile)
            lookback = tile_state.look_back(prefix_tile, target_tile, peeked).warp_reduce();
        if (lane_id() == 0) {
            exchange.counted[input.warp] = counted;
            exchange.lookback[input.warp] = lookback;
        }
        if (threadIdx.x == 0)
            exchange.next_tile = next_tile < input.tile_count ? next_tile : NO_TILE;
        __syncthreads(); // the writes to `exchange` above, before its reads below

        // Write that one, at its prefix.
        prefix_tile = target_tile;
        prefix = prefix + Sum::sum_of(exchange.lookback, warps);
        const Sum before = prefix + earlier_warps;
        const uint32_t fitting = min(warp_count, capacity - min(before.count, capacity));
        if constexpr (Aux != 0) {
            if (writing.tile != NO_TILE)
                write_with_aux<In::WIDTH, Aux>(params.slice,
                                               {writing.segment, input.first_index(writing.tile),
                                                warp_count, fitting, before.count,
                                                before.past_last},
                                               masks, input.permute);
        } else if (fitting) {
            input.write(writing.tile, writing.segment, masks, before.count, fitting);
        }
        __syncwarp(); // every lane is done with the segment, before the next async copy into it

        earlier_warps = Sum::sum_of(exchange.counted, input.warp);
        warp_count = counted.count;
        total += earlier_warps.count + warp_count; // the block's, in its last warp
#pragma unroll
        for (int s = 0; s < STRIPES; s++) masks[s] = new_masks[s];
        const Stage claimed{__shfl_sync(FULL_WARP, exchange.next_tile, 0), writing.segment};
        writing = counting;
        counting = loading;
        loading = claimed;
        if ((loading.tile & counting.tile & writing.tile) == NO_TILE) break;
    }

    __syncthreads(); // every warp's output, before the release in grid_arrive()
    Totals totals{total, block_total.past_last};
    constexpr bool ENDS_AUX = Aux & (AUX_COUNTS | AUX_ROWS);
    // A lone block's output is released by publish_aux() too, or by the end of an enqueued kernel.
    const bool must_fence = gridDim.x > 1 || !(ENDS_AUX || params.owner.enqueues);
    const bool is_last =
        threadIdx.x == blockDim.x - 1 && grid_arrive(grid, totals, must_fence, HAS_RUNS);
    if (is_last) {
        if (ENDS_AUX) publish_aux(params.slice, totals.count, totals.hit, !params.owner.enqueues);
        grid_publish(params, totals);
    }
    // The last block resets the tile state. The barrier tells its threads that it is the last.
    if (!__syncthreads_or(is_last)) return;
    for (uint32_t tile = threadIdx.x; tile < input.tile_count; tile += blockDim.x)
        tile_state.words[tile] = 0;
    __syncthreads(); // those stores, before the release
    if (is_last) grid_release(params.owner);
}
