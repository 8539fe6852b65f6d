// Counts elements in the bins of a histogram or a hash table, by way of shared memory.
#include "kernels/cuda/counters.cuh"

namespace {

constexpr uint32_t THREADS = 1024;
// Each part reads the whole input, mostly from L2. More of them cost more than global atomics.
constexpr uint32_t MAX_PARTS = 6;

// One thread's counting. It keeps its commonest bin in registers, since atomics on one address run
// one after another. Indices must rise.
template <class Shared> struct Tallier {
    const Shared &counters;
    uint32_t favourite = NO_BIN, hits = 0, hits_before = 0;

    __device__ void note_first(uint32_t bin, uint64_t index) const {
        uint64_t *not_firsts = counters.total.not_firsts;
        if (not_firsts && ~index > not_firsts[bin])
            atomicMax(for_atomics(not_firsts + bin), ~index);
    }

    __device__ void release_favourite() {
        if (hits && counters.owns(favourite)) counters.add(favourite, hits);
        hits = 0;
    }

    // Before each batch, with its first element: a favourite that was not seen again gives way.
    __device__ void elect(uint32_t bin, uint64_t index) {
        if (hits - hits_before <= 1 && bin != favourite) {
            release_favourite();
            favourite = bin;
            if (counters.owns(bin)) note_first(bin, index);
        }
        hits_before = hits;
    }

    __device__ bool goes_to_counters(uint32_t bin) const {
        return bin != favourite && counters.owns(bin);
    }

    __device__ void count(uint32_t bin) {
        hits += bin == favourite;
        if (goes_to_counters(bin)) counters.add(bin, 1);
    }

    // For a whole warp, whose lanes often have the same favourite.
    __device__ void finish() {
        const bool is_shared = favourite == __shfl_sync(WHOLE_WARP, favourite, 0);
        const uint32_t together = warp_sum(is_shared ? hits : 0);
        if (is_shared) hits = lane_id() == 0 ? together : 0;
        release_favourite();
    }
};

// Each of these two gives false if the table is full.

// A whole tile of one aligned field, in one row.
template <int Width, class Shared>
__device__ bool tally_batch(const key_pass &pass, uint64_t index, uint64_t row_bits,
                            Tallier<Shared> &tallier) {
    const field only = narrowed<Width>(pass.word.fields[0]);
    Key<Width> keys[BATCH<Width>];
    load_batch<Width, THREADS>(pass, index, keys);
    to_ordinals<Width>(only, keys);
#pragma unroll
    for (auto &key : keys)
        key = min(Key<Width>(key - only.low), Key<Width>(only.span)) | Key<Width>(row_bits);
    if (pass.bins.table) {
#pragma unroll
        for (auto &key : keys) {
            key = bin_of(&pass.bins, key);
            if (key == NO_BIN) return false;
        }
    }
    tallier.elect(uint32_t(keys[0]), index);
#pragma unroll
    for (const uint32_t bin : keys) tallier.count(bin);
    if (pass.bins.not_firsts) {
#pragma unroll
        for (uint32_t i = 0; i < BATCH<Width>; i++)
            if (tallier.goes_to_counters(uint32_t(keys[i])))
                tallier.note_first(uint32_t(keys[i]), index + i * THREADS);
    }
    return true;
}

template <class Shared>
__device__ bool tally_singly(const key_pass &pass, row_cursor row, uint64_t first, uint64_t end,
                             Tallier<Shared> &tallier) {
#pragma unroll 1
    for (uint64_t index = first; index < end; index += THREADS) {
        const uint32_t bin = bin_of(&pass.bins, element_key(&pass, &row, index));
        if (bin == NO_BIN) return false;
        if (index == first) tallier.elect(bin, index);
        tallier.count(bin);
        if (tallier.goes_to_counters(bin)) tallier.note_first(bin, index);
    }
    return true;
}

// Neighbouring blocks count the parts of the same tiles, so that all but one find them in L2.
template <int Width, class Shared>
__global__ void __launch_bounds__(THREADS, 1)
    tally(const __grid_constant__ key_pass pass, const __grid_constant__ Division division) {
    constexpr uint32_t TILE = THREADS * BATCH<Width>;
    extern __shared__ uint32_t words[];
    for (uint32_t i = threadIdx.x; i < division.words; i += THREADS) words[i] = 0;
    __syncthreads();

    const Shared counters{
        {pass.bins, division, words, blockIdx.x % division.parts * division.part_bins}};
    Tallier<Shared> tallier{counters};
    const bool is_plain = pass.word.field_count == 1 && first_field_is_aligned(pass);
    const uint32_t step = gridDim.x / division.parts * TILE, length = uint32_t(pass.length);
    row_cursor row = {};
    for (uint32_t done = blockIdx.x / division.parts * TILE; done < length; done += step) {
        const uint64_t tile = pass.start + done, end = tile + min(length - done, TILE);
        const uint64_t row_bits = row_key(&pass, &row, tile);
        const bool is_whole = length - done >= TILE && (!pass.word.has_row || end <= row.end);
        if (is_plain && is_whole ? tally_batch<Width>(pass, tile + threadIdx.x, row_bits, tallier)
                                 : tally_singly(pass, row, tile + threadIdx.x, end, tallier))
            continue;
        pass.findings->table_is_full = true;
        break;
    }
    tallier.finish();
    __syncthreads();
    counters.flush();
}

template <class Shared>
cudaError_t launch_with(const launch_site &site, const key_pass &pass, Division division) {
    return for_width(pass.word.fields[0].width, [&](auto known) {
        constexpr int WIDTH = decltype(known)::value;
        const auto kernel = tally<WIDTH, Shared>;
        // Always the most, since other lanes launch the same kernel.
        const cudaError_t allowed = cudaFuncSetAttribute(
            kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(site.shared_bytes));
        if (allowed != cudaSuccess) return allowed;
        const unsigned groups =
            blocks_for(pass.length, THREADS * BATCH<WIDTH>, site.multiprocessors / division.parts);
        kernel<<<groups * division.parts, THREADS, division.words * sizeof(uint32_t),
                 site.stream>>>(pass, division);
        return cudaGetLastError();
    });
}

constexpr uint32_t divided_up(uint32_t n, uint32_t by) { return (n + by - 1) / by; }

} // namespace

cudaError_t launch_tally(const launch_site *site, const key_pass *pass) {
    const uint32_t count = pass->bins.count, room = site->shared_bytes / sizeof(uint32_t);
    const uint32_t parts = divided_up(count, 4 * room);
    // Every part would repeat a table's look-ups.
    const uint32_t most_parts = pass->bins.table ? 1 : std::min(MAX_PARTS, site->multiprocessors);
    // Blocks that saw fewer elements than they have bins would spend their time on the bins.
    const bool is_sparse = count > CachedCounters::WORDS &&
                           pass->length < uint64_t{count} * site->multiprocessors / parts;
    if (parts > most_parts || is_sparse)
        return launch_with<CachedCounters>(*site, *pass, {1, count, CachedCounters::WORDS, 5});
    if (count <= room) return launch_with<WideCounters>(*site, *pass, {1, count, count, 5});

    const uint32_t part_bins = 4 * divided_up(count, 4 * parts), order = count <= 2 * room ? 4 : 3;
    return launch_with<NarrowCounters>(*site, *pass,
                                       {parts, part_bins, (part_bins << order) / 32, order});
}
