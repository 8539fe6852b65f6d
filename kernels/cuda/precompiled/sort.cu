// Sorting keys, with or without indices as values: CUB's radix sort, and a segmented sort.
#include <cub/block/block_scan.cuh>
#include <cub/device/device_radix_sort.cuh>

#include "kernels/cuda/precompiled/dispatch.cuh"
#include "kernels/cuda/precompiled/sort.h"

namespace {

template <class Key>
cudaError_t sort_as(cudaStream_t stream, sort &work, int low_bit, size_t &workspace_bytes) {
    cub::DoubleBuffer<Key> keys(reinterpret_cast<Key *>(work.keys[work.current]),
                                reinterpret_cast<Key *>(work.keys[!work.current]));
    cub::DoubleBuffer<uint32_t> order(work.order[work.current], work.order[!work.current]);
    const int bits = std::min<int>(work.bits, 8 * sizeof(Key));
    const cudaError_t result =
        work.has_order ? cub::DeviceRadixSort::SortPairs(work.workspace, workspace_bytes, keys,
                                                         order, work.length, low_bit, bits, stream)
                       : cub::DeviceRadixSort::SortKeys(work.workspace, workspace_bytes, keys,
                                                        work.length, low_bit, bits, stream);
    if (work.workspace) work.current ^= keys.selector;
    return result;
}

// A segmented sort finishes keys that are sorted by their top bits, if those make short groups.
//
// A block loads as many whole groups as its shared memory holds, and bucket-sorts them into about
// as many buckets as keys. Each key is then ranked among the few in its bucket.

constexpr uint32_t THREADS = 512, BLOCKS = 2; // for each multiprocessor
constexpr uint32_t PER_THREAD = 9, CAPACITY = THREADS * PER_THREAD;
constexpr uint32_t BUCKETS_PER_THREAD = 8, BUCKETS = THREADS * BUCKETS_PER_THREAD;
// On average, for each key. Past that, more passes of a radix sort cost less.
constexpr uint32_t MAX_COMPARISONS = 64;
static_assert(CAPACITY >= GROUP_LENGTH * 3 / 2, "groups vary in length");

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

template <class Key> struct Storage {
    using Scan = cub::BlockScan<uint64_t, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    // Each bucket's length, then its start, then its end. The last is a dummy for keys not taken.
    alignas(16) uint32_t bounds[BUCKETS + 1];
    Key keys[CAPACITY];
    uint16_t sources[CAPACITY];
    typename Scan::TempStorage scan;
};

// Maps the keys from `low` to `low + span` evenly to buckets, in order.
template <class Key> struct BucketMap {
    Key low;
    uint32_t leading_zeros, scale;

    __device__ BucketMap(Key low, Key span)
        : low(low), leading_zeros(__clzll(span) - (64 - 8 * sizeof(Key))),
          scale((BUCKETS << 16) / ((top_bits(span) >> 16) + 1)) {}

    __device__ uint32_t top_bits(Key distance) const {
        return uint32_t(distance << leading_zeros >> (8 * sizeof(Key) - 32));
    }
    __device__ uint32_t operator()(Key key) const { return __umulhi(top_bits(key - low), scale); }
};

// The first group that starts in [start, end), or else at least `end`. The barrier is only a vote.
template <class Key>
__device__ uint64_t first_group(const Groups<Key> &work, uint64_t start, uint64_t end) {
    if (!start) return 0;
    const Key open = work.group_at(start - 1);
    for (uint32_t passed = THREADS; passed == THREADS && start < end; start += passed)
        passed = __syncthreads_count(start + threadIdx.x < end &&
                                     work.group_at(start + threadIdx.x) == open);
    return start;
}

// Prefix-sums the buckets' lengths. Returns the sum of their squares << 32 | their sum.
template <class Key> __device__ uint64_t find_starts(Storage<Key> &storage) {
    uint32_t *bounds = storage.bounds + threadIdx.x * BUCKETS_PER_THREAD;
    uint32_t lengths[BUCKETS_PER_THREAD], sum = 0, squares = 0;
#pragma unroll
    for (uint32_t i = 0; i < BUCKETS_PER_THREAD; i++) {
        sum += lengths[i] = bounds[i];
        squares += lengths[i] * lengths[i];
    }
    uint64_t before, all;
    typename Storage<Key>::Scan(storage.scan)
        .ExclusiveSum(uint64_t{squares} << 32 | sum, before, all);
#pragma unroll
    for (uint32_t i = 0; i < BUCKETS_PER_THREAD; before += lengths[i++])
        bounds[i] = uint32_t(before);
    return all;
}

// Ties go by source position, for stability; without indices, by position in the bucket.
template <class Key, bool HasOrder>
__device__ uint32_t final_rank(const Storage<Key> &storage, uint32_t slot, uint32_t bucket) {
    const Key key = storage.keys[slot];
    const uint32_t end = storage.bounds[bucket], source = HasOrder ? storage.sources[slot] : slot;
    uint32_t rank = bucket ? storage.bounds[bucket - 1] : 0;
#pragma unroll 1
    for (uint32_t other = rank; other < end; other++) {
        const Key other_key = storage.keys[other];
        rank += (other_key < key) |
                ((other_key == key) & ((HasOrder ? storage.sources[other] : other) < source));
    }
    return rank;
}

template <class Key, bool HasOrder>
__global__ void __launch_bounds__(THREADS, BLOCKS) sort_groups(const Groups<Key> work) {
    auto &storage = *shared_as<Storage<Key>>();
    const uint64_t end = work.length * (blockIdx.x + 1) / gridDim.x;
    uint64_t start = first_group(work, work.length * blockIdx.x / gridDim.x, end);
    if (start >= end) return;
    const Key last_own = work.group_at(end - 1);
    int64_t comparisons_left = MAX_COMPARISONS * (end - start + CAPACITY);

    Key keys[PER_THREAD], lowest, highest, beyond;
    uint32_t loaded;
    const auto load = [&](uint64_t from) {
        loaded = uint32_t(min(work.length - from, uint64_t{CAPACITY}));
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
        const BucketMap<Key> bucket_of(low, high - low);
        const bool needs_comparing = HasOrder || high - low >= BUCKETS; // else a bucket has one key
        const auto is_taken = [&](uint32_t i) {
            return i * THREADS + threadIdx.x < loaded && keys[i] <= high;
        };

#pragma unroll
        for (uint32_t i = 0; i < BUCKETS; i += THREADS) storage.bounds[i + threadIdx.x] = 0;
        __syncthreads(); // the zeroing, before the histogram
#pragma unroll
        for (uint32_t i = 0; i < PER_THREAD; i++)
            atomicAdd(&storage.bounds[is_taken(i) ? bucket_of(keys[i]) : BUCKETS], 1);
        __syncthreads(); // the histogram, before its prefix sum
        const uint64_t sums = find_starts(storage);
        const uint32_t taken = uint32_t(sums);
        if (needs_comparing && (comparisons_left -= sums >> 32) < 0) break;
        __syncthreads(); // the prefix sum, before the scatter
#pragma unroll
        for (uint32_t i = 0; i < PER_THREAD; i++) {
            if (!is_taken(i)) continue;
            const uint32_t slot = atomicAdd(&storage.bounds[bucket_of(keys[i])], 1);
            storage.keys[slot] = keys[i];
            if (HasOrder) storage.sources[slot] = uint16_t(i * THREADS + threadIdx.x);
        }
        if (start + taken < end) load(start + taken);
        __syncthreads(); // the scatter, before the ranking

        Key *const sorted_keys = work.sorted_keys + start;
        for (uint32_t slot = threadIdx.x; slot < taken; slot += THREADS) {
            const Key key = storage.keys[slot];
            const uint32_t rank =
                needs_comparing ? final_rank<Key, HasOrder>(storage, slot, bucket_of(key)) : slot;
            sorted_keys[rank] = key;
            if (HasOrder)
                work.sorted_order[start + rank] = work.order[start + storage.sources[slot]];
        }
        start += taken;
        __syncthreads(); // the ranking's reads, before the next zeroing
    }
    if (start < end && threadIdx.x == 0) *work.gave_up = true;
}

template <class Key>
cudaError_t sort_groups_as(const launch_context &ctx, const sort &params, uint64_t *gave_up) {
    const Groups<Key> work{reinterpret_cast<const Key *>(params.keys[params.current]),
                           params.order[params.current],
                           reinterpret_cast<Key *>(params.keys[!params.current]),
                           params.order[!params.current],
                           params.length,
                           params.group_shift,
                           gave_up};
    const unsigned blocks =
        unsigned(std::min<uint64_t>(params.length / CAPACITY + 1, BLOCKS * ctx.multiprocessors));
    return launch_with_shared(params.has_order ? sort_groups<Key, true> : sort_groups<Key, false>,
                              ctx, blocks, THREADS, sizeof(Storage<Key>), work);
}

} // namespace

cudaError_t launch_sort(const launch_context *ctx, sort *work, unsigned low_bit) {
    size_t narrow = work->workspace_bytes, wide = work->workspace_bytes;
    if (work->workspace)
        return work->key_size == 4 ? sort_as<uint32_t>(ctx->stream, *work, low_bit, narrow)
                                   : sort_as<uint64_t>(ctx->stream, *work, low_bit, wide);
    cudaError_t result = sort_as<uint32_t>(ctx->stream, *work, low_bit, narrow);
    if (result == cudaSuccess && work->key_size == 8)
        result = sort_as<uint64_t>(ctx->stream, *work, low_bit, wide);
    work->workspace_bytes = std::max({narrow, wide, size_t{1}});
    return result;
}

cudaError_t launch_sort_groups(const launch_context *ctx, const sort *params, uint64_t *gave_up) {
    return params->key_size == 4 ? sort_groups_as<uint32_t>(*ctx, *params, gave_up)
                                 : sort_groups_as<uint64_t>(*ctx, *params, gave_up);
}
