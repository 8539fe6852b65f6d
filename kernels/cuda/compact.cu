// The gather sink, in one pass. A block holds three tiles in shared memory: in each round it starts
// to load one, counts the next and writes the oldest. So a count is public a round before others
// need it, and a tile's offset is the block's last offset plus the counts in between.
//
// Tiles are claimed by ticket, so a block waits only for blocks that already run, whatever else
// occupies the GPU. It is safe in place: a tile is written once all before it are counted, and
// those are out of global memory by then.
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/feed.cuh"
#include "kernels/cuda/squeeze.cuh"

namespace {

constexpr uint32_t NO_TILE = ~0U;
constexpr uint32_t COUNTED = 1U << 31;

// The slice as whole aligned vectors; its own elements are [begin, end) of theirs.
template <source Source, int Width> struct Input {
    static constexpr uint32_t SPAN = PER_VECTOR<Width>, PER_WARP = ROWS * WARP;
    const slice &work;
    const uint32_t begin = uintptr_t(work.a) % VECTOR_BYTES / Width;
    const uint32_t end = begin + work.length;
    const uint32_t vector_count = (end + SPAN - 1) / SPAN;
    const uint32_t tile_count = (vector_count + ROWS * blockDim.x - 1) / (ROWS * blockDim.x);
    const uint4 *const vectors =
        reinterpret_cast<const uint4 *>(static_cast<const char *>(work.a) - begin * Width);

    __device__ static uint32_t warp_start(uint32_t tile) {
        return tile * ROWS * blockDim.x + warp_id() * PER_WARP;
    }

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
        test_rows<Source>(work.test, rows, earlier, masks);
        if (Source == SOURCE_NEIGHBOURS && leads && !work.has_previous) masks[0] |= 1U << begin;
#pragma unroll
        for (int row = 0; row < ROWS; row++) masks[row] ^= work.test.negate ? FULL_MASK<Width> : 0;
        if (leads) masks[0] &= ~0U << begin;
        if (start + PER_WARP < vector_count) return;
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            masks[row] &= mask_before<Width>((start + slot_of(row) - 1) * SPAN, end);
    }
};

// The last warp to add its count to the tally makes the tile's count public.
__device__ void publish(uint32_t &tally, uint32_t warp_count, volatile uint32_t &tile_count) {
    constexpr uint32_t ONE_WARP = 1U << 24;
    const uint32_t sum = atomicAdd(&tally, ONE_WARP | warp_count) + (ONE_WARP | warp_count);
    if (sum / ONE_WARP != blockDim.x / WARP) return;
    tile_count = COUNTED | sum % ONE_WARP;
    tally = 0;
}

// This thread's share of the counts of tiles [from, to). `peeked` is an early read of its first.
__device__ uint32_t await_counts(const volatile uint32_t *counts, uint32_t from, uint32_t to,
                                 uint32_t peeked) {
    uint32_t sum = 0;
    for (uint32_t tile = from + threadIdx.x; tile < to; tile += blockDim.x, peeked = 0) {
        while (!peeked) peeked = counts[tile];
        sum += peeked - COUNTED;
    }
    return sum;
}

// What warps tell each other at a round's barrier.
struct Exchange {
    uint32_t ticket;
    uint32_t counted[WARP]; // by warp, in the tile being counted
    uint32_t skipped[WARP]; // by warp, its share of the tiles up to the one being written
};

template <source Source, int Width>
__global__ void __launch_bounds__(COMPACT_MAX_THREADS) compact(const __grid_constant__ launch job) {
    extern __shared__ uint4 segments[];
    __shared__ Exchange exchanges[2];
    __shared__ uint32_t tally;
    if (threadIdx.x == 0) tally = 0;
    const Input<Source, Width> input{job.slice};
    Feed feed;
    uint32_t *const counts = job.meeting->tile_counts;
    const uint32_t warps = blockDim.x / WARP;
    const uint32_t capacity = min(job.slice.capacity, job.slice.length);
    const uint32_t recipe_of_lane = packing_recipe(lane_id());

    struct Stage {
        uint32_t tile;
        uint4 *segment;
    };
    uint4 *const own = segments + warp_id() * COMPACT_STAGES * SEGMENT_VECTORS;
    Stage loading{NO_TILE, own}, counting{NO_TILE, own + SEGMENT_VECTORS},
        writing{NO_TILE, own + 2 * SEGMENT_VECTORS};
    uint32_t masks[ROWS] = {}, warp_count = 0, earlier_warps = 0; // of the tile being written
    uint32_t known_tile = 0, known_offset = 0, total = 0;

    for (uint32_t round = 0;; round++) {
        Exchange &exchange = exchanges[round % 2];
        uint32_t ticket = NO_TILE;
        if (threadIdx.x == 0 && (round == 0 || loading.tile != NO_TILE))
            ticket = atomicAdd(&job.meeting->tickets, 1);
        const uint32_t wanted_tile = writing.tile == NO_TILE ? known_tile : writing.tile;
        const uint32_t peek_at = known_tile + threadIdx.x;
        const uint32_t peeked =
            peek_at < wanted_tile ? static_cast<volatile uint32_t *>(counts)[peek_at] : 0;
        if (loading.tile != NO_TILE) input.start_loading(feed, loading.tile, loading.segment);

        uint32_t new_masks[ROWS] = {}, new_count = 0;
        if (counting.tile != NO_TILE) {
            feed.await();
            input.test(counting.tile, counting.segment, new_masks);
#pragma unroll
            for (int row = 0; row < ROWS; row += 2)
                new_count += __popc(new_masks[row] | new_masks[row + 1] << 16);
            new_count = warp_sum(new_count);
            if (lane_id() == 0) publish(tally, new_count, counts[counting.tile]);
        }
        const uint32_t skipped = warp_sum(await_counts(counts, known_tile, wanted_tile, peeked));
        if (lane_id() == 0) {
            exchange.counted[warp_id()] = new_count;
            exchange.skipped[warp_id()] = skipped;
        }
        if (threadIdx.x == 0) exchange.ticket = ticket < input.tile_count ? ticket : NO_TILE;
        __syncthreads();

        known_tile = wanted_tile;
        known_offset += warp_sum(lane_id() < warps ? exchange.skipped[lane_id()] : 0);
        const uint32_t offset = known_offset + earlier_warps;
        if (warp_count && offset < capacity)
            squeeze<Width>(writing.segment, masks,
                           static_cast<Element<Width> *>(job.slice.out) + offset,
                           min(warp_count, capacity - offset), recipe_of_lane);
        __syncwarp();

        const uint32_t counted = lane_id() < warps ? exchange.counted[lane_id()] : 0;
        earlier_warps = warp_sum(lane_id() < warp_id() ? counted : 0);
        if (warp_id() == 0) total += warp_sum(counted);
        warp_count = new_count;
#pragma unroll
        for (int row = 0; row < ROWS; row++) masks[row] = new_masks[row];
        const Stage claimed{exchange.ticket, writing.segment};
        writing = counting;
        counting = loading;
        loading = claimed;
        if ((loading.tile & counting.tile & writing.tile) == NO_TILE) break;
    }

    __syncthreads();
    if (!__syncthreads_or(threadIdx.x == 0 && arrive(job, total))) return;
    for (uint32_t tile = threadIdx.x; tile < input.tile_count; tile += blockDim.x) counts[tile] = 0;
}

} // namespace

const void *compact_kernel(source source, unsigned width) {
    return for_width(width, [=](auto known) {
        constexpr int WIDTH = decltype(known)::value;
        return reinterpret_cast<const void *>(source == SOURCE_ELEMENT
                                                  ? compact<SOURCE_ELEMENT, WIDTH>
                                                  : compact<SOURCE_NEIGHBOURS, WIDTH>);
    });
}
