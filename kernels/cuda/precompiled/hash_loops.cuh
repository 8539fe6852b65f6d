// Grid-wide loops over hashing's items, which run as kernels of their own or as parts of one.
#pragma once

#include "kernels/cuda/precompiled/dispatch.cuh"
#include "kernels/cuda/primitives/warp.cuh"
#include "kernels/passes/hash_items.h"

// struct key_access, as constants.
template <unsigned Width, unsigned Lanes, bool ByWords = false> struct Access {
    static constexpr unsigned WIDTH = Width, LANES = Lanes;
    static constexpr bool BY_WORDS = ByWords;
    using Alone = Access<Width, 1, ByWords>;
    using ByWarp = Access<Width, WARP, ByWords>;
    __device__ static key_access shared() { return {Width, threadIdx.x % Lanes, Lanes, ByWords}; }
    __device__ static key_access alone() { return Alone::shared(); }
};

// A whole warp reads a long key, with coalesced loads.
template <class Choose> auto for_access(const hash_pass &pass, unsigned width, Choose choose) {
    constexpr unsigned LONG_KEY_READS = 16;
    const bool is_long = reads_for(&pass.keys, pass.keys.mean_length) >= LONG_KEY_READS;
    if (width == 8) return choose(Access<8, 1>{});
    if (width == 4) return choose(Access<4, 1>{});
    if (pass.keys.plain_bytes)
        return is_long ? choose(Access<0, WARP, true>{}) : choose(Access<0, 1, true>{});
    return is_long ? choose(Access<0, WARP>{}) : choose(Access<0, 1>{});
}

// Gives each item to so many lanes. Tables have at most 2^31 keys, so this cannot overflow.
template <unsigned Lanes = 1, class Visit>
__device__ inline void for_items(uint32_t start, uint32_t end, Visit visit) {
#pragma unroll 1
    for (uint32_t item = start + (blockIdx.x * blockDim.x + threadIdx.x) / Lanes; item < end;
         item += gridDim.x * blockDim.x / Lanes)
        visit(item);
}

// The end of a loop whose warps must stay whole.
__device__ inline uint32_t whole_warps(uint32_t end) { return (end + WARP - 1) / WARP * WARP; }

// For a whole warp: a bit for each lane that starts a run of equal values.
template <class T> __device__ inline uint32_t run_heads(T value) {
    return __ballot_sync(FULL_WARP, __shfl_up_sync(FULL_WARP, value, 1) != value) | 1;
}

template <class A> __device__ inline void insert_key(const hash_pass &pass, uint32_t index) {
    const hashed_key key = hash_key(&pass, &pass.keys, index, A::shared());
    table_insert(&pass, &key, index, A::shared());
}

// For a whole warp. Only the first of a run of equal numbers goes to the table.
template <class A>
__device__ inline void insert_numbers(const hash_pass &pass, uint32_t index, uint32_t end) {
    const hashed_key key = hash_key(&pass, &pass.keys, min(index, end - 1), A::alone());
    const uint32_t to_head = __clz(run_heads(key.value) << (WARP - 1 - lane_id()));
    if (index >= end || key.is_alone) return;
    if (to_head) link_keys(&pass, index - to_head, index);
    else table_insert(&pass, &key, index, A::alone());
}

// For a whole warp, which then shares any long row among the short ones.
template <class A>
__device__ inline void insert_short_keys(const hash_pass &pass, uint32_t index, uint32_t end) {
    constexpr unsigned MAX_READS_ALONE = 64;
    const bool is_long =
        pass.keys.rows.starts && index < end &&
        reads_for(&pass.keys, key_at(&pass.keys, index, A::alone()).length) > MAX_READS_ALONE;
    if (index < end && !is_long) insert_key<A>(pass, index);
#pragma unroll 1
    for (uint32_t left = __ballot_sync(FULL_WARP, is_long); left; left &= left - 1)
        insert_key<typename A::ByWarp>(pass, index - lane_id() + __ffs(left) - 1);
}

template <class A>
__device__ inline void insert_range(const hash_pass &pass, uint32_t start, uint32_t end) {
    for_items<A::LANES>(start, A::LANES == 1 ? whole_warps(end) : end, [&](uint32_t index) {
        if constexpr (A::WIDTH) insert_numbers<A>(pass, index, end);
        else if constexpr (A::LANES == 1) insert_short_keys<A>(pass, index, end);
        else insert_key<A>(pass, index);
    });
}

// Links keys to their firsts, and counts them. A whole block makes one and flushes it.
struct Resolver {
    const hash_pass &pass;
    uint32_t *early; // EARLY_FIRSTS tallies in shared memory

    __device__ Resolver(const hash_pass &pass, uint32_t *early) : pass(pass), early(early) {
        if (!pass.counts_keys) return;
        for (uint32_t i = threadIdx.x; i < EARLY_FIRSTS; i += blockDim.x) early[i] = 0;
        __syncthreads(); // the zeroing, before any thread counts
    }

    // For a whole warp. Gives whether the element is the first of its key.
    __device__ bool resolve(uint32_t index, uint32_t end) const {
        if (!pass.tallies) return index < end && !pass.links[index];
        const uint32_t first = index < end ? resolve_link(&pass, index) : NO_SLOT;
        if (!pass.counts_keys) return first == index;
        const uint32_t repeated = first == index ? NO_SLOT : first;
        const uint32_t heads = run_heads(repeated) >> lane_id();
        if (heads & 1 && repeated != NO_SLOT) {
            const uint32_t count = heads >> 1 ? __ffs(heads >> 1) : WARP - lane_id();
            if (first < EARLY_FIRSTS) atomicAdd(early + first, count);
            else atomicAdd(pass.tallies + first, count);
        }
        return first == index;
    }

    __device__ void flush() const {
        if (!pass.counts_keys) return;
        __syncthreads(); // every thread's counting, before the flush
        for (uint32_t i = threadIdx.x; i < EARLY_FIRSTS; i += blockDim.x)
            if (early[i]) atomicAdd(pass.tallies + i, early[i]);
    }
};

template <class A>
__device__ inline void emit_list(const hash_pass &pass, const uint32_t *firsts, uint32_t start,
                                 uint32_t end) {
    for_items<A::LANES>(start, end, [&](uint32_t rank) {
        emit_first(&pass, firsts[rank], rank, rank - start, A::shared());
    });
}

__device__ inline void write_offsets(const hash_pass &pass, const rows &kept, uint32_t start,
                                     uint32_t end) {
    for_items(start, end, [&](uint32_t edge) { write_offset(&pass, &kept, edge); });
}

// So many elements of whole rows are a warp's to copy at a time.
__host__ __device__ inline uint32_t copied_together(uint32_t size) {
    constexpr uint32_t BYTES = 4096, MULTIPLE = 8;
    return (BYTES / MULTIPLE + size - 1) / size * MULTIPLE;
}

// Up to 2^31 elements of the output, from the pass's start.
__device__ inline void copy_kept_rows(const hash_pass &pass, const uint32_t *firsts,
                                      const rows &kept, uint64_t length) {
    const uint32_t piece = copied_together(pass.output.size);
    const uint64_t end = lesser(pass.start + length, row_start(&kept, kept.count));
    if (end <= pass.start) return;
    for_items<WARP>(0, (uint32_t(end - pass.start) + piece - 1) / piece, [&](uint32_t i) {
        const uint64_t start = pass.start + i * piece;
        copy_rows(&pass, firsts, &kept, start, lesser(start + piece, end),
                  Access<0, WARP>::shared());
    });
}

// A gather. A batch's loads are all issued before its first store.
__device__ inline void look_up_positions(const hash_pass &pass, uint32_t start, uint32_t end) {
    constexpr uint32_t BATCH = 4;
    const uint32_t stride = gridDim.x * blockDim.x;
#pragma unroll 1
    for (uint32_t index = start + blockIdx.x * blockDim.x + threadIdx.x; index < end;
         index += BATCH * stride) {
        uint64_t positions[BATCH];
#pragma unroll
        for (uint32_t i = 0; i < BATCH; i++)
            positions[i] = inverse_of(&pass, min(index + i * stride, end - 1));
#pragma unroll
        for (uint32_t i = 0; i < BATCH; i++)
            if (index + i * stride < end)
                put_number(&pass.inverse, index + i * stride - start, positions[i]);
    }
}
