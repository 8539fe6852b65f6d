// Three ways for a block to count keys in shared memory, and add that to the bins when it is done.
//
// Each has a Shape that the host works out. It starts with zeroed memory, and is flushed by the
// whole block after a barrier. add_batch() counts the keys that a mask picks. A branch around an
// atomic costs more than the atomic does, so the others go to a spare counter where they can.
#pragma once

#include "kernels/cuda/key_batch.cuh"
#include "kernels/cuda/shared_launch.cuh"

constexpr uint32_t COUNTING_THREADS = 1024;

// For the whole block, with the barrier that follows.
__device__ inline void clear_shared(uint32_t bytes) {
    for (uint32_t i = threadIdx.x; i < bytes / sizeof(uint32_t); i += blockDim.x)
        shared_as<uint32_t>()[i] = 0;
    __syncthreads();
}

// One thread's way to the bins.
struct Totals {
    const key_pass &pass;
    bool is_full = false; // the table; the pass is then in vain

    __device__ uint32_t bin(uint64_t key) {
        const uint32_t found = is_full ? NO_BIN : bin_of(&pass.bins, key);
        if (found == NO_BIN && !is_full) pass.stats->table_is_full = is_full = true;
        return found;
    }

    __device__ void prefetch_slot(uint64_t key) const {
        if (!pass.bins.table) return;
        const uint32_t home = hash_of(key, pass.bins.table_bits);
        prefetch_line(pass.bins.table + home);
        prefetch_line(pass.bins.counts + home);
    }

    __device__ void add(uint64_t key, uint64_t count) {
        const uint32_t found = count ? bin(key) : NO_BIN;
        if (found < pass.bins.count) atomicAdd(for_atomics(pass.bins.counts + found), count);
    }

    // For every thread of a pass that has counted whole stretches from load_any_keys().
    __device__ void take_back_padding(uint32_t stretch) {
        const uint32_t rest = uint32_t(pass.length) % stretch;
        if (rest && blockIdx.x == 0 && threadIdx.x == 0) add(0, uint64_t{rest} - stretch);
    }

    __device__ void note_first(uint64_t key, uint64_t index) {
        uint64_t *not_firsts = pass.bins.not_firsts;
        const uint32_t found = not_firsts ? bin(key) : NO_BIN;
        if (found != NO_BIN && ~index > not_firsts[found])
            atomicMax(for_atomics(not_firsts + found), ~index);
    }
};

// Words for each bin, as many as fit, so that lanes seldom meet in a bank; with 32, never. A pass
// is too short to overflow one.
struct WideCounters {
    using Key = uint32_t;
    struct Shape {
        uint32_t bins, column_bits;
        __host__ __device__ uint32_t bytes() const {
            return (bins + 1) * sizeof(uint32_t) << column_bits;
        }
    };
    static Shape shape_for(uint32_t bins, uint32_t room) {
        Shape shape{bins, 5};
        while (shape.column_bits && shape.bytes() > room) shape.column_bits--;
        return shape;
    }

    const Shape shape;
    Totals &totals;

    __device__ void add(uint32_t bin, uint32_t count) const {
        const uint32_t row_bytes = sizeof(uint32_t) << shape.column_bits;
        char *column = shared_as<char>() + (threadIdx.x * sizeof(uint32_t) & (row_bytes - 1));
        atomicAdd(reinterpret_cast<uint32_t *>(column + bin * row_bytes), count);
    }

    template <uint32_t Length>
    __device__ void add_batch(const Key (&batch)[Length], uint32_t mask) const {
#pragma unroll
        for (uint32_t i = 0; i < Length; i++) add(mask >> i & 1 ? batch[i] : shape.bins, 1);
    }

    template <class KeyOfBin> __device__ void flush(KeyOfBin key_of) const {
        const uint32_t columns = 1U << shape.column_bits;
        for (uint32_t bin = threadIdx.x; bin < shape.bins; bin += blockDim.x) {
            uint32_t count = 0;
            for (uint32_t i = 0; i < columns; i++)
                count += shared_as<uint32_t>()[bin * columns + ((bin + i) & (columns - 1))];
            totals.add(key_of(bin), count);
        }
    }

    __device__ void flush() const {
        flush([](uint32_t bin) { return bin; });
    }
};

// Two or four counters in a word. One that overflows carries into the next; the thread that made it
// do so can tell from the word's old value, and books both errors against the totals.
struct NarrowCounters {
    using Key = uint32_t;
    struct Shape {
        uint32_t bins, order; // a counter has 2 to this power of bits
        __host__ __device__ uint32_t bytes() const {
            return ((bins << order) + 31) / 32 * sizeof(uint32_t);
        }
    };
    static Shape shape_for(uint32_t bins, uint32_t room) {
        return {bins, 2 * bins <= room ? 4U : 3U};
    }

    const Shape shape;
    Totals &totals;

    __device__ uint32_t bits() const { return 1U << shape.order; }
    __device__ uint32_t highest() const { return (1U << bits()) - 1; }

    __device__ void add(uint32_t bin, uint32_t count) const {
        if (count > highest()) return totals.add(bin, count);
        const uint32_t position = bin << shape.order;
        uint32_t shift = position % 32;
        const uint32_t old = atomicAdd(shared_as<uint32_t>() + position / 32, count << shift);
#pragma unroll 1
        for (; (old >> shift & highest()) + count > highest(); count = 1) {
            totals.add(bin, highest() + 1);
            shift += bits();
            if (shift == 32) break;
            totals.add(++bin, ~uint64_t{0});
        }
    }

    template <uint32_t Length>
    __device__ void add_batch(const Key (&batch)[Length], uint32_t mask) const {
#pragma unroll
        for (uint32_t i = 0; i < Length; i++)
            if (mask >> i & 1) add(batch[i], 1);
    }

    __device__ void flush() const {
        for (uint32_t bin = threadIdx.x; bin < shape.bins; bin += blockDim.x) {
            const uint32_t position = bin << shape.order;
            totals.add(bin, shared_as<uint32_t>()[position / 32] >> position % 32 & highest());
        }
    }
};

// batch[index], which as such would move the batch out of registers.
template <uint32_t Length, class Key> __device__ inline Key pick(const Key *batch, uint32_t index) {
    if constexpr (Length == 1) {
        return *batch;
    } else {
        const Key low = pick<Length / 2>(batch, index),
                  high = pick<Length / 2>(batch + Length / 2, index);
        return index & Length / 2 ? high : low;
    }
}

// A hash table. The first keys to come keep their places, which common ones are likely to do; one
// that finds none goes straight to the totals. A key's home is a pair of places, read as one. The
// first pair is that of the key 0, which elsewhere means empty, and of the spare counter.
template <class K> struct HashedCounters {
    using Key = K;
    static constexpr uint32_t PLACE_BYTES = sizeof(Key) + sizeof(uint32_t), PROBES = 8, SPARE = 1;
    struct alignas(2 * sizeof(Key)) Pair {
        Key first, second;
    };
    struct Shape {
        uint32_t homes;
        __host__ __device__ uint32_t places() const { return 2 * (1 + homes) + PROBES; }
        __host__ __device__ uint32_t bytes() const { return places() * PLACE_BYTES; }
    };
    static Shape shape_for(uint32_t most_homes, uint32_t room) {
        return {std::min(most_homes, (room / PLACE_BYTES - Shape{0}.places()) / 2)};
    }

    const Shape shape;
    Totals &totals;

    __device__ Key *keys() const { return shared_as<Key>(); }
    __device__ uint32_t *counts() const {
        return reinterpret_cast<uint32_t *>(keys() + shape.places());
    }

    // Independent of hash_of(), in whose top bits all of a block's keys may agree.
    __device__ uint32_t home_of(Key key) const {
        const uint32_t folded =
            uint32_t(key) * 0x85ebca6bU + uint32_t(uint64_t{key} >> 32) * 0xcc9e2d51U;
        return __umulhi((folded ^ folded >> 15) * 0xc2b2ae35U, shape.homes);
    }

    __device__ Key claim(uint32_t place, Key key) const {
        using Atomic = std::conditional_t<sizeof(Key) == 8, unsigned long long, Key>;
        const Key held =
            atomicCAS(reinterpret_cast<Atomic *>(keys() + place), Atomic{0}, Atomic{key});
        return held ? held : key;
    }

    __device__ void add(Key key, uint32_t count) const {
        uint32_t place = key ? 2 * max(home_of(key), 1U) : 0;
        const uint32_t last = place + PROBES - 1;
#pragma unroll 1
        for (Key held; (held = static_cast<volatile Key *>(keys())[place]) != key; place++) {
            if (!held && claim(place, key) == key) break;
            if (place == last) return totals.add(key, count);
        }
        atomicAdd(counts() + place, count);
    }

    // For a whole warp. Few keys are away from home, so lanes wait less for each other if those
    // come last.
    template <uint32_t Length>
    __device__ void add_batch(const Key (&batch)[Length], uint32_t mask) const {
        uint32_t places[Length], away = 0;
#pragma unroll
        for (uint32_t i = 0; i < Length; i++) {
            const uint32_t home = home_of(batch[i]);
            const Pair held = shared_as<Pair>()[home];
            const bool is_first = held.first == batch[i];
            const bool is_away = !is_first & (held.second != batch[i]);
            places[i] = is_away | !(mask >> i & 1) ? SPARE : 2 * home + !is_first;
            if (is_away) away |= 1U << i;
        }
#pragma unroll
        for (const uint32_t place : places) atomicAdd(counts() + place, 1);
        for (away &= mask; away; away &= away - 1) add(pick<Length>(batch, __ffs(away) - 1), 1);
        __syncwarp(); // lanes that part in such a loop would otherwise stay apart
    }

    __device__ void flush() const {
        for (uint32_t place = threadIdx.x; place < shape.places(); place += blockDim.x)
            if (keys()[place]) totals.prefetch_slot(keys()[place]);
        for (uint32_t place = threadIdx.x; place < shape.places(); place += blockDim.x)
            if (place != SPARE) totals.add(keys()[place], counts()[place]);
    }
};
