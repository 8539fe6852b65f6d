// Three kinds of privatized histogram: a block counts keys in shared memory, then flushes the
// counts to the global bins.
//
// Each has a Layout that the host computes. It starts from zeroed memory, and the whole block
// flushes it after a barrier. add_batch() counts the keys that a mask selects. A branch around an
// atomic costs more than the atomic, so masked-off keys go to a dummy counter where possible.
#pragma once

#include "kernels/cuda/precompiled/key_batch.cuh"

// For the whole block.
__device__ inline void clear_shared(uint32_t bytes) {
    for (uint32_t i = threadIdx.x; i < bytes / sizeof(uint32_t); i += blockDim.x)
        shared_as<uint32_t>()[i] = 0;
    __syncthreads(); // the zeroing, before any thread counts
}

// One thread's access to the bins in global memory.
struct GlobalBins {
    const key_pass &pass;
    bool is_full = false; // the hash table overflowed, so the pass's counts are discarded

    __device__ uint32_t bin(uint64_t key) {
        const uint32_t found = is_full ? NO_BIN : bin_of(&pass.bins, key);
        if (found == NO_BIN && !is_full) pass.stats->table_is_full = is_full = true;
        return found;
    }

    __device__ void prefetch_slot(uint64_t key) const {
        if (!pass.bins.table) return;
        const uint32_t bucket = hash_of(key, pass.bins.table_bits);
        prefetch_line(pass.bins.table + bucket);
        prefetch_line(pass.bins.counts + bucket);
    }

    __device__ void add(uint64_t key, uint64_t count) {
        const uint32_t found = count ? bin(key) : NO_BIN;
        if (found < pass.bins.count) atomicAdd(for_atomics(pass.bins.counts + found), count);
    }

    // For every thread. load_any_keys() pads the last chunk with key 0; this subtracts those.
    __device__ void subtract_padding(uint32_t chunk) {
        const uint32_t rest = uint32_t(pass.length) % chunk;
        if (rest && blockIdx.x == 0 && threadIdx.x == 0) add(0, uint64_t{rest} - chunk);
    }

    __device__ void record_first(uint64_t key, uint64_t index) {
        uint64_t *not_firsts = pass.bins.not_firsts;
        const uint32_t found = not_firsts ? bin(key) : NO_BIN;
        if (found != NO_BIN && ~index > not_firsts[found])
            atomicMax(for_atomics(not_firsts + found), ~index);
    }
};

// 32-bit counters, replicated as often as fits to avoid bank conflicts; with 32 copies there are
// none. A pass is too short to overflow one.
struct WideCounters {
    using Key = uint32_t;
    struct Layout {
        uint32_t bins, column_bits;
        __host__ __device__ uint32_t bytes() const {
            return (bins + 1) * sizeof(uint32_t) << column_bits;
        }
    };
    static Layout layout_for(uint32_t bins, uint32_t max_bytes) {
        Layout layout{bins, 5};
        while (layout.column_bits && layout.bytes() > max_bytes) layout.column_bits--;
        return layout;
    }

    const Layout layout;
    GlobalBins &global;

    __device__ void add(uint32_t bin, uint32_t count) const {
        const uint32_t row_bytes = sizeof(uint32_t) << layout.column_bits;
        char *column = shared_as<char>() + (threadIdx.x * sizeof(uint32_t) & (row_bytes - 1));
        atomicAdd(reinterpret_cast<uint32_t *>(column + bin * row_bytes), count);
    }

    template <uint32_t Length>
    __device__ void add_batch(const Key (&batch)[Length], uint32_t mask) const {
#pragma unroll
        for (uint32_t i = 0; i < Length; i++) add(mask >> i & 1 ? batch[i] : layout.bins, 1);
    }

    template <class KeyOfBin> __device__ void flush(KeyOfBin key_of) const {
        const uint32_t columns = 1U << layout.column_bits;
        for (uint32_t bin = threadIdx.x; bin < layout.bins; bin += blockDim.x) {
            uint32_t count = 0;
            for (uint32_t i = 0; i < columns; i++)
                count += shared_as<uint32_t>()[bin * columns + ((bin + i) & (columns - 1))];
            global.add(key_of(bin), count);
        }
    }

    __device__ void flush() const {
        flush([](uint32_t bin) { return bin; });
    }
};

// 8- or 16-bit counters packed in words. An overflow carries into the next counter; the thread that
// caused it sees that in the word's old value, and corrects both in the global bins.
struct NarrowCounters {
    using Key = uint32_t;
    struct Layout {
        uint32_t bins, log_bits; // log2 of a counter's bits
        __host__ __device__ uint32_t bytes() const {
            return ((bins << log_bits) + 31) / 32 * sizeof(uint32_t);
        }
    };
    static Layout layout_for(uint32_t bins, uint32_t max_bytes) {
        return {bins, 2 * bins <= max_bytes ? 4U : 3U};
    }

    const Layout layout;
    GlobalBins &global;

    __device__ uint32_t bits() const { return 1U << layout.log_bits; }
    __device__ uint32_t max_count() const { return (1U << bits()) - 1; }

    __device__ void add(uint32_t bin, uint32_t count) const {
        if (count > max_count()) return global.add(bin, count);
        const uint32_t position = bin << layout.log_bits;
        uint32_t shift = position % 32;
        const uint32_t old = atomicAdd(shared_as<uint32_t>() + position / 32, count << shift);
#pragma unroll 1
        for (; (old >> shift & max_count()) + count > max_count(); count = 1) {
            global.add(bin, max_count() + 1);
            shift += bits();
            if (shift == 32) break;
            global.add(++bin, ~uint64_t{0});
        }
    }

    template <uint32_t Length>
    __device__ void add_batch(const Key (&batch)[Length], uint32_t mask) const {
#pragma unroll
        for (uint32_t i = 0; i < Length; i++)
            if (mask >> i & 1) add(batch[i], 1);
    }

    __device__ void flush() const {
        for (uint32_t bin = threadIdx.x; bin < layout.bins; bin += blockDim.x) {
            const uint32_t position = bin << layout.log_bits;
            global.add(bin, shared_as<uint32_t>()[position / 32] >> position % 32 & max_count());
        }
    }
};

// batch[index] as a tree of selects, since dynamic indexing would spill the batch to local memory.
template <uint32_t Length, class Key>
__device__ inline Key select_key(const Key *batch, uint32_t index) {
    if constexpr (Length == 1) {
        return *batch;
    } else {
        const Key low = select_key<Length / 2>(batch, index),
                  high = select_key<Length / 2>(batch + Length / 2, index);
        return index & Length / 2 ? high : low;
    }
}

// A hash table with linear probing. The first keys to arrive keep their slots, which favours common
// keys; a key that finds none goes to the global bins. A key hashes to a bucket of two slots, read
// in one load. The first bucket holds key 0, which elsewhere means empty, and the dummy counter.
template <class K> struct HashedCounters {
    using Key = K;
    static constexpr uint32_t SLOT_BYTES = sizeof(Key) + sizeof(uint32_t), PROBES = 8, DUMMY = 1;
    struct alignas(2 * sizeof(Key)) Bucket {
        Key first, second;
    };
    struct Layout {
        uint32_t buckets;
        __host__ __device__ uint32_t slots() const { return 2 * (1 + buckets) + PROBES; }
        __host__ __device__ uint32_t bytes() const { return slots() * SLOT_BYTES; }
    };
    static Layout layout_for(uint32_t max_buckets, uint32_t max_bytes) {
        return {std::min(max_buckets, (max_bytes / SLOT_BYTES - Layout{0}.slots()) / 2)};
    }

    const Layout layout;
    GlobalBins &global;

    __device__ Key *keys() const { return shared_as<Key>(); }
    __device__ uint32_t *counts() const {
        return reinterpret_cast<uint32_t *>(keys() + layout.slots());
    }

    // Independent of hash_of(), in whose top bits all of a block's keys may agree.
    __device__ uint32_t bucket_of(Key key) const {
        const uint32_t folded =
            uint32_t(key) * 0x85ebca6bU + uint32_t(uint64_t{key} >> 32) * 0xcc9e2d51U;
        return __umulhi((folded ^ folded >> 15) * 0xc2b2ae35U, layout.buckets);
    }

    __device__ Key claim(uint32_t slot, Key key) const {
        using Atomic = std::conditional_t<sizeof(Key) == 8, unsigned long long, Key>;
        const Key held =
            atomicCAS(reinterpret_cast<Atomic *>(keys() + slot), Atomic{0}, Atomic{key});
        return held ? held : key;
    }

    __device__ void add(Key key, uint32_t count) const {
        uint32_t slot = key ? 2 * max(bucket_of(key), 1U) : 0;
        const uint32_t last = slot + PROBES - 1;
// The volatile load pairs with other threads' atomicCAS() in claim().
#pragma unroll 1
        for (Key held; (held = static_cast<volatile Key *>(keys())[slot]) != key; slot++) {
            if (!held && claim(slot, key) == key) break;
            if (slot == last) return global.add(key, count);
        }
        atomicAdd(counts() + slot, count);
    }

    // For a whole warp. Few keys miss their bucket, so handling those last limits divergence.
    template <uint32_t Length>
    __device__ void add_batch(const Key (&batch)[Length], uint32_t mask) const {
        uint32_t slots[Length], misses = 0;
#pragma unroll
        for (uint32_t i = 0; i < Length; i++) {
            const uint32_t bucket = bucket_of(batch[i]);
            const Bucket held = shared_as<Bucket>()[bucket];
            const bool is_first = held.first == batch[i];
            const bool is_miss = !is_first & (held.second != batch[i]);
            slots[i] = is_miss | !(mask >> i & 1) ? DUMMY : 2 * bucket + !is_first;
            if (is_miss) misses |= 1U << i;
        }
#pragma unroll
        for (const uint32_t slot : slots) atomicAdd(counts() + slot, 1);
        for (misses &= mask; misses; misses &= misses - 1)
            add(select_key<Length>(batch, __ffs(misses) - 1), 1);
        __syncwarp(); // reconverges the warp after the divergent loop; orders no memory
    }

    __device__ void flush() const {
        for (uint32_t slot = threadIdx.x; slot < layout.slots(); slot += blockDim.x)
            if (keys()[slot]) global.prefetch_slot(keys()[slot]);
        for (uint32_t slot = threadIdx.x; slot < layout.slots(); slot += blockDim.x)
            if (slot != DUMMY) global.add(keys()[slot], counts()[slot]);
    }
};
