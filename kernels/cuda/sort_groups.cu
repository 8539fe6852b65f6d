// Finishes the sort of keys whose top bits are in order, if those make short groups.
//
// A block takes as many whole groups as its shared memory holds, and deals them into about as many
// buckets as there are keys. Each key then finds its place among the few in its bucket.
#include <cub/block/block_scan.cuh>

#include "kernels/cuda/distinct.h"
#include "kernels/cuda/shared_launch.cuh"

namespace {

constexpr uint32_t THREADS = 512, BLOCKS = 2; // for each multiprocessor
constexpr uint32_t PER_THREAD = 9, ROOM = THREADS * PER_THREAD;
constexpr uint32_t BUCKETS_PER_THREAD = 8, BUCKETS = THREADS * BUCKETS_PER_THREAD;
// On average, for each key. Past that, more passes of a radix sort cost less.
constexpr uint32_t MAX_COMPARISONS = 64;
static_assert(ROOM >= GROUP_LENGTH * 3 / 2, "groups vary in length");

template <class Key> struct Groups {
    const Key *keys;
    const uint32_t *order;
    Key *sorted_keys;
    uint32_t *sorted_order;
    uint64_t length;
    uint32_t shift;
    uint64_t *gave_up;

    __device__ Key group_at(uint64_t index) const { return keys[index] >> shift; }
};

template <class Key> struct Memory {
    using Scan = cub::BlockScan<uint64_t, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    // Of each bucket: its length, then its start, then its end. The last is for keys not taken.
    alignas(16) uint32_t edges[BUCKETS + 1];
    Key keys[ROOM];
    uint16_t sources[ROOM];
    typename Scan::TempStorage scan;
};

// Spreads the keys from `low` to `low + span` evenly over the buckets, in order.
template <class Key> struct Dealer {
    Key low;
    uint32_t spare_bits, scale;

    __device__ Dealer(Key low, Key span)
        : low(low), spare_bits(__clzll(span) - (64 - 8 * sizeof(Key))),
          scale((BUCKETS << 16) / ((top_bits(span) >> 16) + 1)) {}

    __device__ uint32_t top_bits(Key distance) const {
        return uint32_t(distance << spare_bits >> (8 * sizeof(Key) - 32));
    }
    __device__ uint32_t operator()(Key key) const { return __umulhi(top_bits(key - low), scale); }
};

// The first group that starts in [start, end); with none, no less than `end`.
template <class Key>
__device__ uint64_t first_group(const Groups<Key> &work, uint64_t start, uint64_t end) {
    if (!start) return 0;
    const Key open = work.group_at(start - 1);
    for (uint32_t passed = THREADS; passed == THREADS && start < end; start += passed)
        passed = __syncthreads_count(start + threadIdx.x < end &&
                                     work.group_at(start + threadIdx.x) == open);
    return start;
}

// Turns the buckets' lengths into their starts. Gives their sum, under the sum of their squares.
template <class Key> __device__ uint64_t find_starts(Memory<Key> &memory) {
    uint32_t *edges = memory.edges + threadIdx.x * BUCKETS_PER_THREAD;
    uint32_t lengths[BUCKETS_PER_THREAD], sum = 0, squares = 0;
#pragma unroll
    for (uint32_t i = 0; i < BUCKETS_PER_THREAD; i++) {
        sum += lengths[i] = edges[i];
        squares += lengths[i] * lengths[i];
    }
    uint64_t before, all;
    typename Memory<Key>::Scan(memory.scan)
        .ExclusiveSum(uint64_t{squares} << 32 | sum, before, all);
#pragma unroll
    for (uint32_t i = 0; i < BUCKETS_PER_THREAD; before += lengths[i++])
        edges[i] = uint32_t(before);
    return all;
}

// Equal keys go by where they came from or, if no order tells them apart, by where they lie.
template <class Key, bool HasOrder>
__device__ uint32_t final_place(const Memory<Key> &memory, uint32_t slot, uint32_t bucket) {
    const Key key = memory.keys[slot];
    const uint32_t end = memory.edges[bucket], source = HasOrder ? memory.sources[slot] : slot;
    uint32_t place = bucket ? memory.edges[bucket - 1] : 0;
#pragma unroll 1
    for (uint32_t other = place; other < end; other++) {
        const Key rival = memory.keys[other];
        place += (rival < key) |
                 ((rival == key) & ((HasOrder ? memory.sources[other] : other) < source));
    }
    return place;
}

template <class Key, bool HasOrder>
__global__ void __launch_bounds__(THREADS, BLOCKS) sort_groups(const Groups<Key> work) {
    auto &memory = *shared_as<Memory<Key>>();
    const uint64_t end = work.length * (blockIdx.x + 1) / gridDim.x;
    uint64_t start = first_group(work, work.length * blockIdx.x / gridDim.x, end);
    if (start >= end) return;
    const Key last_own = work.group_at(end - 1);
    int64_t comparisons_left = MAX_COMPARISONS * (end - start + ROOM);

    Key keys[PER_THREAD], lowest, highest, beyond;
    uint32_t loaded;
    const auto load = [&](uint64_t from) {
        loaded = uint32_t(min(work.length - from, uint64_t{ROOM}));
#pragma unroll
        for (uint32_t i = 0; i < PER_THREAD; i++)
            keys[i] = work.keys[from + min(i * THREADS + threadIdx.x, loaded - 1)];
        lowest = work.keys[from];
        highest = work.keys[from + loaded - 1];
        beyond = from + loaded < work.length ? work.keys[from + loaded] : ~highest;
    };
    load(start);
    while (start < end) {
        const Key first = lowest >> work.shift, open = highest >> work.shift;
        const bool is_cut = open == beyond >> work.shift;
        if (is_cut && open == first) break;
        const Key last = min(Key(open - is_cut), last_own);
        const Key low = first << work.shift, high = Key((last + 1) << work.shift) - 1;
        const Dealer<Key> bucket_of(low, high - low);
        const bool needs_comparing = HasOrder || high - low >= BUCKETS; // else a bucket has one key
        const auto is_taken = [&](uint32_t i) {
            return i * THREADS + threadIdx.x < loaded && keys[i] <= high;
        };

#pragma unroll
        for (uint32_t i = 0; i < BUCKETS; i += THREADS) memory.edges[i + threadIdx.x] = 0;
        __syncthreads();
#pragma unroll
        for (uint32_t i = 0; i < PER_THREAD; i++)
            atomicAdd(&memory.edges[is_taken(i) ? bucket_of(keys[i]) : BUCKETS], 1);
        __syncthreads();
        const uint64_t sums = find_starts(memory);
        const uint32_t taken = uint32_t(sums);
        if (needs_comparing && (comparisons_left -= sums >> 32) < 0) break;
        __syncthreads();
#pragma unroll
        for (uint32_t i = 0; i < PER_THREAD; i++) {
            if (!is_taken(i)) continue;
            const uint32_t slot = atomicAdd(&memory.edges[bucket_of(keys[i])], 1);
            memory.keys[slot] = keys[i];
            if (HasOrder) memory.sources[slot] = uint16_t(i * THREADS + threadIdx.x);
        }
        if (start + taken < end) load(start + taken);
        __syncthreads();

        Key *const sorted_keys = work.sorted_keys + start;
        for (uint32_t slot = threadIdx.x; slot < taken; slot += THREADS) {
            const Key key = memory.keys[slot];
            const uint32_t place =
                needs_comparing ? final_place<Key, HasOrder>(memory, slot, bucket_of(key)) : slot;
            sorted_keys[place] = key;
            if (HasOrder)
                work.sorted_order[start + place] = work.order[start + memory.sources[slot]];
        }
        start += taken;
        __syncthreads();
    }
    if (start < end && threadIdx.x == 0) *work.gave_up = true;
}

template <class Key>
cudaError_t launch_as(const pass_launch &site, const sort &job, uint64_t *gave_up) {
    const Groups<Key> work{reinterpret_cast<const Key *>(job.keys[job.current]),
                           job.order[job.current],
                           reinterpret_cast<Key *>(job.keys[!job.current]),
                           job.order[!job.current],
                           job.length,
                           job.group_shift,
                           gave_up};
    const unsigned blocks =
        unsigned(std::min<uint64_t>(job.length / ROOM + 1, BLOCKS * site.multiprocessors));
    return launch_with_shared(job.has_order ? sort_groups<Key, true> : sort_groups<Key, false>,
                              site, blocks, THREADS, sizeof(Memory<Key>), work);
}

} // namespace

cudaError_t launch_sort_groups(const pass_launch *site, const sort *job, uint64_t *gave_up) {
    return job->key_size == 4 ? launch_as<uint32_t>(*site, *job, gave_up)
                              : launch_as<uint64_t>(*site, *job, gave_up);
}
