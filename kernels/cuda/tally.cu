// Counts elements in the bins of a histogram or a hash table, by way of shared memory.
#include "kernels/cuda/counters.cuh"

namespace {

constexpr uint32_t THREADS = COUNTING_THREADS;
// Enough to catch the common keys of a pass too short to repay counters for all.
constexpr uint32_t FEW_HOMES = 2048;

// Keeps a thread's commonest key in registers, since atomics on one address run one after another.
template <class Counters> struct Favouring {
    using Key = typename Counters::Key;
    const Counters &counters;
    // Not if every key has a word in shared memory: a card adds up the lanes that meet there.
    const bool is_wanted;
    Key favourite = 0;
    uint32_t hits = 0;

    template <uint32_t Length> __device__ void add_batch(const Key (&batch)[Length]) {
        constexpr uint32_t ALL = ~0U >> (32 - Length);
        if (std::is_same_v<Counters, WideCounters> || !is_wanted)
            return counters.add_batch(batch, ALL);
        uint32_t favoured = 0;
#pragma unroll
        for (uint32_t i = 0; i < Length; i++) favoured |= uint32_t(batch[i] == favourite) << i;
        hits += __popc(favoured);
        counters.add_batch(batch, ALL & ~favoured);
        if (__popc(favoured) > 1) return;
        if (hits) counters.add(favourite, hits);
        favourite = batch[0];
        hits = 0;
    }

    // For a whole warp, whose lanes often have the same favourite.
    __device__ void finish() {
        const bool is_shared = favourite == __shfl_sync(WHOLE_WARP, favourite, 0);
        const uint32_t together = warp_sum(is_shared ? hits : 0);
        if (is_shared) hits = lane_id() == 0 ? together : 0;
        if (hits) counters.add(favourite, hits);
    }
};

template <class Counters>
__global__ void __launch_bounds__(THREADS, 1)
    tally(const __grid_constant__ key_pass pass, const typename Counters::Shape shape,
          bool favours) {
    using Key = typename Counters::Key;
    constexpr uint32_t LENGTH = BATCH<Key>, STRETCH = WARP * LENGTH;
    clear_shared(shape.bytes());
    Totals totals{pass};
    const Counters counters{shape, totals};
    Favouring<Counters> tallier{counters, favours};
    row_cursor row = {};
    const uint32_t length = uint32_t(pass.length), step = gridDim.x * THREADS * LENGTH;
    for (uint32_t done = blockIdx.x * THREADS * LENGTH + warp_id() * STRETCH;
         done < length && !__any_sync(WHOLE_WARP, totals.is_full); done += step) {
        const uint64_t first = pass.start + done + lane_id();
        Key keys[LENGTH];
        const uint32_t count = load_any_keys(pass, row, first, keys);
        tallier.add_batch(keys);
        if (!pass.bins.not_firsts) continue;
#pragma unroll
        for (uint32_t i = 0; i < LENGTH; i++)
            if (i < count) totals.note_first(keys[i], first + i * WARP);
    }
    totals.take_back_padding(STRETCH);
    tallier.finish();
    __syncthreads();
    counters.flush();
}

// Packed bytes are too many to make a key of each. They are counted as they are, and turned into
// keys at the end.
constexpr WideCounters::Shape BYTE_COUNTERS{256, 5};
constexpr uint32_t BYTE_TILE = THREADS * ROWS;

__global__ void __launch_bounds__(THREADS, 1) tally_bytes(const __grid_constant__ key_pass pass) {
    constexpr WideCounters::Shape SHAPE = BYTE_COUNTERS;
    clear_shared(SHAPE.bytes());
    Totals totals{pass};
    const WideCounters counters{SHAPE, totals};
    const auto *bytes = reinterpret_cast<const uint8_t *>(element_at(&pass, pass.start)) +
                        pass.word.fields[0].offset;
    const uint32_t length = uint32_t(pass.length);
    const uint32_t head = min(uint32_t(-uintptr_t(bytes) % VECTOR_BYTES), length);
    const uint32_t tiles = (length - head) / VECTOR_BYTES / BYTE_TILE;
    const uint4 *vectors = reinterpret_cast<const uint4 *>(bytes + head) + threadIdx.x;
    Vector<1> next[ROWS];
    const auto load = [&](uint32_t tile, int row) {
        if (tile < tiles) next[row].whole = __ldg(vectors + tile * BYTE_TILE + row * THREADS);
    };
#pragma unroll
    for (int row = 0; row < ROWS; row++) load(blockIdx.x, row);
    for (uint32_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            const Vector<1> vector = next[row];
            load(tile + gridDim.x, row);
#pragma unroll
            for (uint32_t i = 0; i < VECTOR_BYTES; i++)
                counters.add(__byte_perm(vector.words[i / 4], 0, 0x4440 + i % 4), 1);
        }
    }
    const uint32_t body = tiles * BYTE_TILE * VECTOR_BYTES;
    for (uint32_t i = blockIdx.x * THREADS + threadIdx.x; i < length - body;
         i += gridDim.x * THREADS)
        counters.add(bytes[i < head ? i : i + body], 1);
    __syncthreads();
    counters.flush([&](uint32_t byte) { return field_key(pass.word.fields, byte); });
}

template <class Counters>
cudaError_t launch_with(const pass_launch &site, const key_pass &pass, uint32_t size,
                        bool favours) {
    const auto shape = Counters::shape_for(size, site.shared_bytes);
    const unsigned blocks =
        blocks_for(pass.length, THREADS * BATCH<typename Counters::Key>, site.multiprocessors);
    return launch_with_shared(tally<Counters>, site, blocks, THREADS, shape.bytes(), pass, shape,
                              favours);
}

} // namespace

cudaError_t launch_tally(const pass_launch *site, const key_pass *pass) {
    const uint32_t count = pass->bins.count;
    if (has_plain_bytes(pass))
        return launch_with_shared(tally_bytes, *site,
                                  blocks_for(pass->length, THREADS, site->multiprocessors), THREADS,
                                  BYTE_COUNTERS.bytes(), *pass);
    if (tally_parts_workspace(site->shared_bytes, pass)) return launch_tally_parts(site, pass);

    // Blocks that saw fewer elements than they have bins would spend their time on the bins.
    const bool is_sparse = count > 4 * FEW_HOMES && pass->length / site->multiprocessors < count;
    if (pass->bins.table || is_sparse || count > site->shared_bytes) {
        const uint32_t homes = is_sparse ? FEW_HOMES : 2 * count;
        const bool may_spill = is_sparse || count > site->shared_bytes / sizeof(uint64_t);
        return pass->word.bits > 32
                   ? launch_with<HashedCounters<uint64_t>>(*site, *pass, homes, may_spill)
                   : launch_with<HashedCounters<uint32_t>>(*site, *pass, homes, may_spill);
    }
    return WideCounters::Shape{count, 0}.bytes() <= site->shared_bytes
               ? launch_with<WideCounters>(*site, *pass, count, false)
               : launch_with<NarrowCounters>(*site, *pass, count, true);
}
