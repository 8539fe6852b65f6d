// Counts keys in a histogram or a hash table, privatized in shared memory.
#include <cub/block/block_scan.cuh>

#include "kernels/cuda/precompiled/counters.cuh"
#include "kernels/cuda/precompiled/histogram.h"

namespace {

constexpr uint32_t THREADS = 1024;
// Enough for the common keys of a pass that is too short to repay counters for all.
constexpr uint32_t FEW_BUCKETS = 2048;

// Counts a thread's hottest key in registers, since atomics on one address are serialized.
template <class Counters> struct HotKeyCache {
    using Key = typename Counters::Key;
    const Counters &counters;
    // Off if every key has a word in shared memory, where the GPU combines the lanes' atomics.
    const bool is_enabled;
    Key hot_key = 0;
    uint32_t hits = 0;

    template <uint32_t Length> __device__ void add_batch(const Key (&batch)[Length]) {
        constexpr uint32_t ALL = ~0U >> (32 - Length);
        if (std::is_same_v<Counters, WideCounters> || !is_enabled)
            return counters.add_batch(batch, ALL);
        uint32_t matches = 0;
#pragma unroll
        for (uint32_t i = 0; i < Length; i++) matches |= uint32_t(batch[i] == hot_key) << i;
        hits += __popc(matches);
        counters.add_batch(batch, ALL & ~matches);
        if (__popc(matches) > 1) return;
        if (hits) counters.add(hot_key, hits);
        hot_key = batch[0];
        hits = 0;
    }

    // For a whole warp, whose lanes often have the same hot key.
    __device__ void finish() {
        const bool is_shared = hot_key == __shfl_sync(FULL_WARP, hot_key, 0);
        const uint32_t together = warp_sum(is_shared ? hits : 0);
        if (is_shared) hits = lane_id() == 0 ? together : 0;
        if (hits) counters.add(hot_key, hits);
    }
};

template <class Counters>
__global__ void __launch_bounds__(THREADS, 1)
    histogram(const __grid_constant__ key_pass pass, const typename Counters::Layout layout,
              bool caches_hot_key) {
    using Key = typename Counters::Key;
    constexpr uint32_t LENGTH = BATCH<Key>, CHUNK = WARP * LENGTH;
    clear_shared(layout.bytes());
    GlobalBins global{pass};
    const Counters counters{layout, global};
    HotKeyCache<Counters> cache{counters, caches_hot_key};
    row_cursor row = {};
    const uint32_t length = uint32_t(pass.length), step = gridDim.x * THREADS * LENGTH;
    for (uint32_t done = blockIdx.x * THREADS * LENGTH + warp_id() * CHUNK;
         done < length && !__any_sync(FULL_WARP, global.is_full); done += step) {
        const uint64_t first = pass.start + done + lane_id();
        Key keys[LENGTH];
        const uint32_t count = load_any_keys(pass, row, first, keys);
        cache.add_batch(keys);
        if (!pass.bins.not_firsts) continue;
#pragma unroll
        for (uint32_t i = 0; i < LENGTH; i++)
            if (i < count) global.record_first(keys[i], first + i * WARP);
    }
    global.subtract_padding(CHUNK);
    cache.finish();
    __syncthreads(); // all counting, before the flush
    counters.flush();
}

// Packed bytes come too fast to make a key of each, so they become keys only in the flush.
constexpr WideCounters::Layout BYTE_COUNTERS{256, 5};
constexpr uint32_t BYTE_TILE = THREADS * STRIPES;

__global__ void __launch_bounds__(THREADS, 1)
    histogram_bytes(const __grid_constant__ key_pass pass) {
    constexpr WideCounters::Layout LAYOUT = BYTE_COUNTERS;
    clear_shared(LAYOUT.bytes());
    GlobalBins global{pass};
    const WideCounters counters{LAYOUT, global};
    const auto *bytes = reinterpret_cast<const uint8_t *>(element_at(&pass, pass.start)) +
                        pass.word.fields[0].offset;
    const uint32_t length = uint32_t(pass.length);
    const uint32_t head = min(uint32_t(-uintptr_t(bytes) % VECTOR_BYTES), length);
    const uint32_t tiles = (length - head) / VECTOR_BYTES / BYTE_TILE;
    const uint4 *vectors = reinterpret_cast<const uint4 *>(bytes + head) + threadIdx.x;
    Vector<1> next[STRIPES];
    const auto load = [&](uint32_t tile, int s) {
        if (tile < tiles) next[s].whole = __ldg(vectors + tile * BYTE_TILE + s * THREADS);
    };
#pragma unroll
    for (int s = 0; s < STRIPES; s++) load(blockIdx.x, s);
    for (uint32_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
#pragma unroll
        for (int s = 0; s < STRIPES; s++) {
            const Vector<1> vector = next[s];
            load(tile + gridDim.x, s);
#pragma unroll
            for (uint32_t i = 0; i < VECTOR_BYTES; i++)
                counters.add(__byte_perm(vector.words[i / 4], 0, 0x4440 + i % 4), 1);
        }
    }
    const uint32_t body = tiles * BYTE_TILE * VECTOR_BYTES;
    for (uint32_t i = blockIdx.x * THREADS + threadIdx.x; i < length - body;
         i += gridDim.x * THREADS)
        counters.add(bytes[i < head ? i : i + body], 1);
    __syncthreads(); // all counting, before the flush
    counters.flush([&](uint32_t byte) { return field_key(pass.word.fields, byte); });
}

template <class Counters>
cudaError_t launch_privatized(const launch_context &ctx, const key_pass &pass, uint32_t size,
                              bool caches_hot_key) {
    const auto layout = Counters::layout_for(size, ctx.shared_bytes);
    const unsigned blocks =
        grid_size(pass.length, THREADS * BATCH<typename Counters::Key>, ctx.multiprocessors);
    return launch_with_shared(histogram<Counters>, ctx, blocks, THREADS, layout.bytes(), pass,
                              layout, caches_hot_key);
}

// A radix-partitioned histogram, for more keys than shared memory holds. One kernel copies the
// keys, with each tile ordered by partition. The other counts one partition at a time, from its
// chunk of every tile. No partition has a buffer of its own, so none can overflow.

constexpr uint32_t SPLIT_THREADS = 512, SPLIT_BLOCKS = 2; // for each multiprocessor
// Fewer partitions would make lanes' atomics collide; more would outnumber the threads.
constexpr uint32_t MIN_PART_BITS = 7, MAX_PART_BITS = 9;
constexpr uint32_t MIN_LENGTH = 1 << 20;

// A scheme maps a key to a partition and an entry, from which the key can be recovered.

// For a histogram. It partitions by the low bits, scrambled, since common keys are often adjacent.
struct ByLowBits {
    using Key = uint32_t;
    using Entry = uint16_t;
    using Counters = WideCounters;
    static constexpr uint32_t PER_THREAD = 24;
    uint32_t bits;

    static uint32_t max_bins(uint32_t max_bytes) {
        return std::min<uint32_t>(max_bytes / sizeof(uint32_t) - 1, UINT16_MAX);
    }
    Counters::Layout layout(uint32_t bins, uint32_t) const { return {(bins >> bits) + 1, 0}; }

    __device__ uint32_t scramble(uint32_t low, uint32_t entry) const {
        return (low ^ __umulhi(entry, 0x9e3779b9U)) & ((1U << bits) - 1);
    }
    __device__ uint32_t entry(Key key) const { return key >> bits; }
    __device__ uint32_t part(Key key) const { return scramble(key, entry(key)); }
    __device__ void flush(const Counters &counters, uint32_t part) const {
        counters.flush([&](uint32_t entry) { return entry << bits | scramble(part, entry); });
    }
};

// For a hash table, of which each partition is then one contiguous range.
template <class K> struct ByHash {
    using Key = K;
    using Entry = K;
    using Counters = HashedCounters<K>;
    static constexpr uint32_t PER_THREAD = 112 / sizeof(Key);
    uint32_t bits;

    static uint32_t max_bins(uint32_t max_bytes) { return max_bytes / Counters::SLOT_BYTES; }
    typename Counters::Layout layout(uint32_t bins, uint32_t max_bytes) const {
        return Counters::layout_for(2 * (bins >> bits), max_bytes);
    }

    __device__ Key entry(Key key) const { return key; }
    __device__ uint32_t part(Key key) const { return hash_of(key, bits); }
    __device__ void flush(const Counters &counters, uint32_t) const { counters.flush(); }
};

template <class Scheme> constexpr uint32_t TILE = SPLIT_THREADS *Scheme::PER_THREAD;

// The workspace.
template <class Scheme> struct Partitioned {
    Scheme scheme;
    uint32_t tiles;
    typename Scheme::Entry *entries;
    uint64_t *starts; // the exclusive prefix sum of the partitions' sizes
    uint16_t *bounds; // the same within each tile, and then the tile's length

    __host__ __device__ uint32_t parts() const { return 1U << scheme.bits; }
};

template <class Scheme> struct SplitStorage {
    using Scan = cub::BlockScan<uint32_t, SPLIT_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    typename Scheme::Entry entries[TILE<Scheme>];
    uint32_t cursors[SPLIT_THREADS];
    typename Scan::TempStorage scan;
};

template <class Scheme>
__global__ void __launch_bounds__(SPLIT_THREADS, SPLIT_BLOCKS)
    partition_tiles(const __grid_constant__ key_pass pass, const Partitioned<Scheme> split) {
    using Key = typename Scheme::Key;
    constexpr uint32_t LENGTH = Scheme::PER_THREAD,
                       VECTORS = TILE<Scheme> * sizeof *split.entries / VECTOR_BYTES;
    auto &storage = *shared_as<SplitStorage<Scheme>>();
    const Scheme scheme = split.scheme;
    uint32_t start_of_part = 0;
    row_cursor row = {};
    for (uint32_t tile = blockIdx.x; tile < split.tiles; tile += gridDim.x) {
        Key keys[LENGTH];
        load_any_keys(pass, row, pass.start + tile * TILE<Scheme> + batch_start<LENGTH>(), keys);
        storage.cursors[threadIdx.x] = 0;
        __syncthreads(); // the zeroing, before the histogram
#pragma unroll
        for (const Key key : keys) atomicAdd(&storage.cursors[scheme.part(key)], 1);
        __syncthreads(); // the histogram, before its prefix sum

        uint32_t bound;
        typename SplitStorage<Scheme>::Scan(storage.scan)
            .ExclusiveSum(storage.cursors[threadIdx.x], bound);
        storage.cursors[threadIdx.x] = bound;
        start_of_part += bound;
        uint16_t *bounds = split.bounds + tile * (split.parts() + 1);
        if (threadIdx.x < split.parts()) bounds[threadIdx.x] = uint16_t(bound);
        if (threadIdx.x == 0) bounds[split.parts()] = TILE<Scheme>;
        __syncthreads(); // the prefix sum, before the scatter
#pragma unroll
        for (const Key key : keys)
            storage.entries[atomicAdd(&storage.cursors[scheme.part(key)], 1)] = scheme.entry(key);
        __syncthreads(); // the scatter, before the copy out

        uint4 *to = reinterpret_cast<uint4 *>(split.entries) + tile * VECTORS;
#pragma unroll
        for (uint32_t i = 0; i < VECTORS; i += SPLIT_THREADS)
            to[i + threadIdx.x] = reinterpret_cast<const uint4 *>(storage.entries)[i + threadIdx.x];
    }
    if (threadIdx.x < split.parts())
        atomicAdd(for_atomics(split.starts + threadIdx.x), start_of_part);
}

// Binary search over ascending lanes: the lowest whose number is above n, or the last.
__device__ uint32_t lane_above(uint32_t number, uint32_t n) {
    uint32_t lane = 0;
#pragma unroll
    for (uint32_t step = WARP / 2; step; step /= 2)
        if (__shfl_sync(FULL_WARP, number, lane + step - 1) <= n) lane += step;
    return lane;
}

// Each lane has a chunk of entries, and the warp load-balances the vectors that hold them.
template <class Entry, class Counters>
__device__ void count_chunks(const Entry *entries, uint32_t first, uint32_t end,
                             const Counters &counters) {
    constexpr int WIDTH = sizeof(Entry);
    constexpr uint32_t PER = PER_VECTOR<WIDTH>;
    const uint32_t own = first < end ? (end + PER - 1) / PER - first / PER : 0;
    const uint32_t through = warp_inclusive_sum(own),
                   all = __shfl_sync(FULL_WARP, through, WARP - 1);
    const uint32_t lead = first / PER - (through - own);
    for (uint32_t done = 0; done < all; done += STRIPES * WARP) {
        typename Counters::Key batch[STRIPES * PER];
        uint32_t mask = 0;
#pragma unroll
        for (uint32_t s = 0; s < STRIPES; s++) {
            const uint32_t n = done + s * WARP + lane_id(), owner = lane_above(through, n);
            const uint32_t at = __shfl_sync(FULL_WARP, lead, owner) + n;
            const uint32_t wanted =
                mask_before<WIDTH>(at * PER, __shfl_sync(FULL_WARP, end, owner)) &
                ~mask_before<WIDTH>(at * PER, __shfl_sync(FULL_WARP, first, owner));
            const Vector<WIDTH> vector{
                __ldg(reinterpret_cast<const uint4 *>(entries) + (wanted ? at : 0))};
            mask |= wanted << s * PER;
#pragma unroll
            for (uint32_t i = 0; i < PER; i++) batch[s * PER + i] = vector.elements[i];
        }
        counters.add_batch(batch, mask);
    }
}

// Blocks take equal shares of the concatenated partitions, so several share a large one.
template <class Scheme>
__global__ void __launch_bounds__(THREADS, 1)
    count_partitions(const __grid_constant__ key_pass pass, const Partitioned<Scheme> split,
                     const typename Scheme::Counters::Layout layout) {
    constexpr uint32_t WARPS = THREADS / WARP;
    GlobalBins global{pass};
    const typename Scheme::Counters counters{layout, global};
    const uint64_t entries = uint64_t{split.tiles} * TILE<Scheme>;
    global.subtract_padding(TILE<Scheme>);
    const uint64_t from = entries * blockIdx.x / gridDim.x;
    const uint64_t to = entries * (blockIdx.x + 1) / gridDim.x;
    for (uint32_t part = last_at_most(split.starts, 0, split.parts(), from);
         part < split.parts() && split.starts[part] < to; part++) {
        const uint64_t start = split.starts[part];
        const uint64_t end = part + 1 < split.parts() ? split.starts[part + 1] : entries;
        if (start == end) continue;
        const uint32_t first_tile = (max(from, start) - start) * split.tiles / (end - start);
        const uint32_t tiles = (min(to, end) - start) * split.tiles / (end - start) - first_tile;
        const uint32_t end_tile = first_tile + tiles * (warp_id() + 1) / WARPS;
        clear_shared(layout.bytes());
        for (uint32_t tile = first_tile + tiles * warp_id() / WARPS + lane_id();
             tile - lane_id() < end_tile; tile += WARP) {
            const uint16_t *bounds = split.bounds + tile * (split.parts() + 1) + part;
            const uint32_t base = tile * TILE<Scheme>;
            const bool has_tile = tile < end_tile;
            count_chunks(split.entries, has_tile ? base + bounds[0] : 0,
                         has_tile ? base + bounds[1] : 0, counters);
        }
        __syncthreads(); // all counting, before the flush
        split.scheme.flush(counters, part);
        __syncthreads(); // the flush, before the next clear_shared()
    }
}

constexpr size_t STARTS_BYTES = sizeof(uint64_t) << MAX_PART_BITS;

template <class Scheme> uint32_t tiles_of(const key_pass &pass) {
    return grid_size(pass.length, TILE<Scheme>, UINT32_MAX);
}

template <class Scheme>
cudaError_t launch_partitioned(const launch_context &ctx, const key_pass &pass) {
    Partitioned<Scheme> split{};
    split.tiles = tiles_of<Scheme>(pass);
    split.scheme.bits = MIN_PART_BITS;
    while (split.scheme.bits < MAX_PART_BITS &&
           pass.bins.count >> split.scheme.bits >= Scheme::max_bins(ctx.shared_bytes))
        split.scheme.bits++;
    split.starts = reinterpret_cast<uint64_t *>(pass.workspace);
    split.entries = reinterpret_cast<typename Scheme::Entry *>(pass.workspace + STARTS_BYTES);
    split.bounds = reinterpret_cast<uint16_t *>(split.entries + size_t{split.tiles} * TILE<Scheme>);

    cudaError_t result = cudaMemsetAsync(split.starts, 0, STARTS_BYTES, ctx.stream);
    if (result != cudaSuccess) return result;
    result = launch_with_shared(partition_tiles<Scheme>, ctx,
                                std::min(split.tiles, SPLIT_BLOCKS * ctx.multiprocessors),
                                SPLIT_THREADS, sizeof(SplitStorage<Scheme>), pass, split);
    if (result != cudaSuccess) return result;
    const auto layout = split.scheme.layout(pass.bins.count, ctx.shared_bytes);
    return launch_with_shared(count_partitions<Scheme>, ctx, ctx.multiprocessors, THREADS,
                              layout.bytes(), pass, split, layout);
}

template <class Use> auto for_scheme(const key_pass &pass, Use use) {
    if (!pass.bins.table) return use(ByLowBits{});
    return pass.word.bits > 32 ? use(ByHash<uint64_t>{}) : use(ByHash<uint32_t>{});
}

} // namespace

uint64_t histogram_workspace(unsigned shared_bytes, const key_pass *pass) {
    return for_scheme(*pass, [&](auto scheme) -> uint64_t {
        using Scheme = decltype(scheme);
        // Narrow counters hold four times as many bins, and a table is seldom a third full.
        const uint32_t most = Scheme::max_bins(shared_bytes);
        const bool fits_whole = pass->bins.count <= (pass->bins.table ? 2 : 4) * most;
        const bool fits_parts = pass->bins.table || pass->bins.count >> MAX_PART_BITS < most;
        if (fits_whole || !fits_parts || pass->bins.not_firsts ||
            pass->length < std::max(MIN_LENGTH, 2 * pass->bins.count))
            return 0;
        constexpr size_t TILE_BYTES = TILE<Scheme> * sizeof(typename Scheme::Entry) +
                                      ((1 << MAX_PART_BITS) + 1) * sizeof(uint16_t);
        return STARTS_BYTES + tiles_of<Scheme>(*pass) * TILE_BYTES;
    });
}

cudaError_t launch_histogram(const launch_context *ctx, const key_pass *pass) {
    const uint32_t count = pass->bins.count;
    if (has_plain_bytes(pass))
        return launch_with_shared(histogram_bytes, *ctx,
                                  grid_size(pass->length, THREADS, ctx->multiprocessors), THREADS,
                                  BYTE_COUNTERS.bytes(), *pass);
    if (histogram_workspace(ctx->shared_bytes, pass))
        return for_scheme(
            *pass, [&](auto scheme) { return launch_partitioned<decltype(scheme)>(*ctx, *pass); });

    // Blocks that see fewer elements than bins would spend their time clearing and flushing.
    const bool is_sparse = count > 4 * FEW_BUCKETS && pass->length / ctx->multiprocessors < count;
    if (pass->bins.table || is_sparse || count > ctx->shared_bytes) {
        const uint32_t buckets = is_sparse ? FEW_BUCKETS : 2 * count;
        const bool may_spill = is_sparse || count > ctx->shared_bytes / sizeof(uint64_t);
        return pass->word.bits > 32
                   ? launch_privatized<HashedCounters<uint64_t>>(*ctx, *pass, buckets, may_spill)
                   : launch_privatized<HashedCounters<uint32_t>>(*ctx, *pass, buckets, may_spill);
    }
    return WideCounters::Layout{count, 0}.bytes() <= ctx->shared_bytes
               ? launch_privatized<WideCounters>(*ctx, *pass, count, false)
               : launch_privatized<NarrowCounters>(*ctx, *pass, count, true);
}
