// Three ways for a block to count in shared memory, and add that to the bins when it is done.
//
// Each is given zeroed words, and is flushed by the whole block after a barrier.
#pragma once

#include "kernels/cuda/key_batch.cuh"

// The bins are cut into parts. A block counts one of them, and passes over other elements.
struct Division {
    uint32_t parts, part_bins; // the latter is a multiple of 4
    uint32_t words;            // of shared memory
    uint32_t counter_order;    // a counter has 2 to this power of bits
};

struct Counters {
    const bins &total;
    const Division &division;
    uint32_t *words;
    uint32_t first_bin;

    __device__ bool owns(uint32_t bin) const { return bin - first_bin < division.part_bins; }

    __device__ void add_to_total(uint32_t bin, uint64_t count) const {
        if (count && bin < total.count) atomicAdd(for_atomics(total.counts + bin), count);
    }
};

// A word for each bin. A pass is too short to overflow one.
struct WideCounters : Counters {
    __device__ void add(uint32_t bin, uint32_t count) const { atomicAdd(words + bin, count); }

    __device__ bool owns(uint32_t) const { return true; }

    __device__ void flush() const {
        for (uint32_t bin = threadIdx.x; bin < division.words; bin += blockDim.x)
            add_to_total(bin, words[bin]);
    }
};

// Two or four counters in a word. One that overflows carries into the next; the thread that made it
// do so can tell from the word's old value, and books both errors against the totals.
struct NarrowCounters : Counters {
    __device__ uint32_t bits() const { return 1U << division.counter_order; }
    __device__ uint32_t highest() const { return (1U << bits()) - 1; }

    __device__ void add(uint32_t bin, uint32_t count) const {
        if (count > highest()) return add_to_total(bin, count);
        const uint32_t position = (bin - first_bin) << division.counter_order;
        uint32_t shift = position % 32;
        const uint32_t old = atomicAdd(words + position / 32, count << shift);
#pragma unroll 1
        for (; (old >> shift & highest()) + count > highest(); count = 1) {
            add_to_total(bin, highest() + 1);
            shift += bits();
            if (shift == 32) break;
            add_to_total(++bin, ~uint64_t{0});
        }
    }

    __device__ void flush() const {
        for (uint32_t own = threadIdx.x; own < division.part_bins; own += blockDim.x) {
            const uint32_t position = own << division.counter_order;
            add_to_total(first_bin + own, words[position / 32] >> position % 32 & highest());
        }
    }
};

// For more bins than shared memory holds. The first to come to a place keeps it, which common bins
// are likely to do; the rest go straight to the totals, where they seldom meet.
struct CachedCounters : Counters {
    static constexpr uint32_t PLACE_BITS = 12, PLACES = 1U << PLACE_BITS, WORDS = 2 * PLACES;

    __device__ void add(uint32_t bin, uint32_t count) const {
        const uint32_t place = bin * 0x9e3779b1U >> (32 - PLACE_BITS), tag = bin + 1;
        uint32_t holder = static_cast<volatile uint32_t *>(words)[place];
        if (!holder) holder = atomicCAS(words + place, 0, tag);
        if (!holder || holder == tag) atomicAdd(words + PLACES + place, count);
        else add_to_total(bin, count);
    }

    __device__ bool owns(uint32_t) const { return true; }

    __device__ void flush() const {
        for (uint32_t place = threadIdx.x; place < PLACES; place += blockDim.x)
            add_to_total(words[place] - 1, words[PLACES + place]);
    }
};
