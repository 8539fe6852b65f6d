// Counts more keys than shared memory holds, by cutting them into parts that it does hold.
//
// One kernel copies the keys with each tile's ordered by part. The other then counts a part at a
// time, from its stretch of every tile. No part needs room of its own, so none can overflow.
#include <cub/block/block_scan.cuh>

#include "kernels/cuda/counters.cuh"

namespace {

constexpr uint32_t SPLIT_THREADS = 512, SPLIT_BLOCKS = 2; // for each multiprocessor
// With fewer, lanes would often meet in a part. A thread looks after each.
constexpr uint32_t MIN_PART_BITS = 7, MAX_PART_BITS = 9;
constexpr uint32_t MIN_LENGTH = 1 << 20;

// A scheme gives each key a part and an entry, from which two the key can be had back.

// For a histogram. Parts go by the low bits, stirred, since common keys are often neighbours.
struct ByLowBits {
    using Key = uint32_t;
    using Entry = uint16_t;
    using Counters = WideCounters;
    static constexpr uint32_t PER_THREAD = 24;
    uint32_t bits;

    static uint32_t most_bins(uint32_t room) {
        return std::min<uint32_t>(room / sizeof(uint32_t) - 1, UINT16_MAX);
    }
    Counters::Shape shape(uint32_t bins, uint32_t) const { return {(bins >> bits) + 1, 0}; }

    __device__ uint32_t stirred(uint32_t low, uint32_t entry) const {
        return (low ^ __umulhi(entry, 0x9e3779b9U)) & ((1U << bits) - 1);
    }
    __device__ uint32_t entry(Key key) const { return key >> bits; }
    __device__ uint32_t part(Key key) const { return stirred(key, entry(key)); }
    __device__ void flush(const Counters &counters, uint32_t part) const {
        counters.flush([&](uint32_t entry) { return entry << bits | stirred(part, entry); });
    }
};

// For a hash table, of which each part is then one stretch.
template <class K> struct ByHash {
    using Key = K;
    using Entry = K;
    using Counters = HashedCounters<K>;
    static constexpr uint32_t PER_THREAD = 112 / sizeof(Key);
    uint32_t bits;

    static uint32_t most_bins(uint32_t room) { return room / Counters::PLACE_BYTES; }
    typename Counters::Shape shape(uint32_t bins, uint32_t room) const {
        return Counters::shape_for(2 * (bins >> bits), room);
    }

    __device__ Key entry(Key key) const { return key; }
    __device__ uint32_t part(Key key) const { return hash_of(key, bits); }
    __device__ void flush(const Counters &counters, uint32_t) const { counters.flush(); }
};

template <class Scheme> constexpr uint32_t TILE = SPLIT_THREADS *Scheme::PER_THREAD;

// The workspace.
template <class Scheme> struct Split {
    Scheme scheme;
    uint32_t tiles;
    typename Scheme::Entry *entries;
    uint64_t *starts; // for each part, how many entries those before it have in all
    uint16_t *edges;  // the same in each tile, and then the tile's length

    __host__ __device__ uint32_t parts() const { return 1U << scheme.bits; }
};

template <class Scheme> struct SplitMemory {
    using Scan = cub::BlockScan<uint32_t, SPLIT_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    typename Scheme::Entry entries[TILE<Scheme>];
    uint32_t cursors[SPLIT_THREADS];
    typename Scan::TempStorage scan;
};

template <class Scheme>
__global__ void __launch_bounds__(SPLIT_THREADS, SPLIT_BLOCKS)
    split_tiles(const __grid_constant__ key_pass pass, const Split<Scheme> split) {
    using Key = typename Scheme::Key;
    constexpr uint32_t LENGTH = Scheme::PER_THREAD,
                       VECTORS = TILE<Scheme> * sizeof *split.entries / VECTOR_BYTES;
    auto &memory = *shared_as<SplitMemory<Scheme>>();
    const Scheme scheme = split.scheme;
    uint32_t start_of_part = 0;
    row_cursor row = {};
    for (uint32_t tile = blockIdx.x; tile < split.tiles; tile += gridDim.x) {
        Key keys[LENGTH];
        load_any_keys(pass, row, pass.start + tile * TILE<Scheme> + batch_start<LENGTH>(), keys);
        memory.cursors[threadIdx.x] = 0;
        __syncthreads();
#pragma unroll
        for (const Key key : keys) atomicAdd(&memory.cursors[scheme.part(key)], 1);
        __syncthreads();

        uint32_t edge;
        typename SplitMemory<Scheme>::Scan(memory.scan)
            .ExclusiveSum(memory.cursors[threadIdx.x], edge);
        memory.cursors[threadIdx.x] = edge;
        start_of_part += edge;
        uint16_t *edges = split.edges + tile * (split.parts() + 1);
        if (threadIdx.x < split.parts()) edges[threadIdx.x] = uint16_t(edge);
        if (threadIdx.x == 0) edges[split.parts()] = TILE<Scheme>;
        __syncthreads();
#pragma unroll
        for (const Key key : keys)
            memory.entries[atomicAdd(&memory.cursors[scheme.part(key)], 1)] = scheme.entry(key);
        __syncthreads();

        uint4 *to = reinterpret_cast<uint4 *>(split.entries) + tile * VECTORS;
#pragma unroll
        for (uint32_t i = 0; i < VECTORS; i += SPLIT_THREADS)
            to[i + threadIdx.x] = reinterpret_cast<const uint4 *>(memory.entries)[i + threadIdx.x];
    }
    if (threadIdx.x < split.parts())
        atomicAdd(for_atomics(split.starts + threadIdx.x), start_of_part);
}

// The lowest lane whose number is above n, or the last. The numbers rise with the lanes.
__device__ uint32_t lane_above(uint32_t number, uint32_t n) {
    uint32_t lane = 0;
#pragma unroll
    for (uint32_t step = WARP / 2; step; step /= 2)
        if (__shfl_sync(WHOLE_WARP, number, lane + step - 1) <= n) lane += step;
    return lane;
}

// Each lane brings a stretch of entries, and the warp shares out the vectors that hold them.
template <class Entry, class Counters>
__device__ void count_stretches(const Entry *entries, uint32_t first, uint32_t end,
                                const Counters &counters) {
    constexpr int WIDTH = sizeof(Entry);
    constexpr uint32_t PER = PER_VECTOR<WIDTH>;
    const uint32_t own = first < end ? (end + PER - 1) / PER - first / PER : 0;
    const uint32_t through = warp_running_sum(own),
                   all = __shfl_sync(WHOLE_WARP, through, WARP - 1);
    const uint32_t lead = first / PER - (through - own);
    for (uint32_t done = 0; done < all; done += ROWS * WARP) {
        typename Counters::Key batch[ROWS * PER];
        uint32_t mask = 0;
#pragma unroll
        for (uint32_t row = 0; row < ROWS; row++) {
            const uint32_t n = done + row * WARP + lane_id(), owner = lane_above(through, n);
            const uint32_t at = __shfl_sync(WHOLE_WARP, lead, owner) + n;
            const uint32_t wanted =
                mask_before<WIDTH>(at * PER, __shfl_sync(WHOLE_WARP, end, owner)) &
                ~mask_before<WIDTH>(at * PER, __shfl_sync(WHOLE_WARP, first, owner));
            const Vector<WIDTH> vector{
                __ldg(reinterpret_cast<const uint4 *>(entries) + (wanted ? at : 0))};
            mask |= wanted << row * PER;
#pragma unroll
            for (uint32_t i = 0; i < PER; i++) batch[row * PER + i] = vector.elements[i];
        }
        counters.add_batch(batch, mask);
    }
}

// With the parts laid end to end, the blocks take equal shares, so a large part has several.
template <class Scheme>
__global__ void __launch_bounds__(COUNTING_THREADS, 1)
    count_parts(const __grid_constant__ key_pass pass, const Split<Scheme> split,
                const typename Scheme::Counters::Shape shape) {
    constexpr uint32_t WARPS = COUNTING_THREADS / WARP;
    Totals totals{pass};
    const typename Scheme::Counters counters{shape, totals};
    const uint64_t entries = uint64_t{split.tiles} * TILE<Scheme>;
    totals.take_back_padding(TILE<Scheme>);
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
        clear_shared(shape.bytes());
        for (uint32_t tile = first_tile + tiles * warp_id() / WARPS + lane_id();
             tile - lane_id() < end_tile; tile += WARP) {
            const uint16_t *edges = split.edges + tile * (split.parts() + 1) + part;
            const uint32_t base = tile * TILE<Scheme>;
            const bool has_tile = tile < end_tile;
            count_stretches(split.entries, has_tile ? base + edges[0] : 0,
                            has_tile ? base + edges[1] : 0, counters);
        }
        __syncthreads();
        split.scheme.flush(counters, part);
        __syncthreads();
    }
}

constexpr size_t STARTS_BYTES = sizeof(uint64_t) << MAX_PART_BITS;

template <class Scheme> uint32_t tiles_of(const key_pass &pass) {
    return blocks_for(pass.length, TILE<Scheme>, UINT32_MAX);
}

template <class Scheme> cudaError_t launch_by(const pass_launch &site, const key_pass &pass) {
    Split<Scheme> split{};
    split.tiles = tiles_of<Scheme>(pass);
    split.scheme.bits = MIN_PART_BITS;
    while (split.scheme.bits < MAX_PART_BITS &&
           pass.bins.count >> split.scheme.bits >= Scheme::most_bins(site.shared_bytes))
        split.scheme.bits++;
    split.starts = reinterpret_cast<uint64_t *>(pass.workspace);
    split.entries = reinterpret_cast<typename Scheme::Entry *>(pass.workspace + STARTS_BYTES);
    split.edges = reinterpret_cast<uint16_t *>(split.entries + size_t{split.tiles} * TILE<Scheme>);

    cudaError_t result = cudaMemsetAsync(split.starts, 0, STARTS_BYTES, site.stream);
    if (result != cudaSuccess) return result;
    result = launch_with_shared(split_tiles<Scheme>, site,
                                std::min(split.tiles, SPLIT_BLOCKS * site.multiprocessors),
                                SPLIT_THREADS, sizeof(SplitMemory<Scheme>), pass, split);
    if (result != cudaSuccess) return result;
    const auto shape = split.scheme.shape(pass.bins.count, site.shared_bytes);
    return launch_with_shared(count_parts<Scheme>, site, site.multiprocessors, COUNTING_THREADS,
                              shape.bytes(), pass, split, shape);
}

template <class Use> auto for_scheme(const key_pass &pass, Use use) {
    if (!pass.bins.table) return use(ByLowBits{});
    return pass.word.bits > 32 ? use(ByHash<uint64_t>{}) : use(ByHash<uint32_t>{});
}

} // namespace

uint64_t tally_parts_workspace(unsigned shared_bytes, const key_pass *pass) {
    return for_scheme(*pass, [&](auto scheme) -> uint64_t {
        using Scheme = decltype(scheme);
        // Narrow counters hold four times as many bins, and a table is seldom a third full.
        const uint32_t most = Scheme::most_bins(shared_bytes);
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

cudaError_t launch_tally_parts(const pass_launch *site, const key_pass *pass) {
    return for_scheme(*pass,
                      [&](auto scheme) { return launch_by<decltype(scheme)>(*site, *pass); });
}
