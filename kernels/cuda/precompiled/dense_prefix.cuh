// Prefixes of wide keys in a cooperative launch, without the high bits that all keys share. Rows of
// small numbers, such as tokens in 64 bits, would else tie in most prefixes.
#pragma once

#include "kernels/cuda/precompiled/cooperative.cuh"

template <class A> __device__ inline bool has_dense_prefixes(const hash_pass &pass) {
    return A::BY_WORDS && pass.sorts && !pass.prefix_is_key;
}

// A short row has zeros after it, which keeps the order.
template <class A>
__device__ inline uint64_t leading_number(const hash_pass &pass, key_view key, unsigned which) {
    if (which >= key.length * pass.keys.part_count) return 0;
    return number_of(&pass, &pass.keys, key, which, A::alone()).value;
}

// For a whole block. The grid must synchronize before any prefix is made.
template <class A> __device__ inline void find_varying_bits(const hash_pass &pass) {
    const unsigned which = threadIdx.x % LEADING_NUMBERS;
    const auto number_at = [&](uint32_t index) {
        return leading_number<A>(pass, key_at(&pass.keys, index, A::alone()), which);
    };
    const uint64_t model = number_at(0);
    uint64_t differing = 0;
    for_items<LEADING_NUMBERS>(0, pass.length, [&](uint32_t index) {
        if (!pass.links[index]) differing |= number_at(index) ^ model;
    });
    uint32_t bits[LEADING_NUMBERS];
#pragma unroll
    for (unsigned i = 0; i < LEADING_NUMBERS; i++)
        bits[i] = i == which ? 64 - __clzll(differing) : 0;
    raise_maxima(pass.fused->varying_bits, bits);
}

template <class A> __device__ inline uint64_t dense_prefix(const hash_pass &pass, uint32_t index) {
    const key_view key = key_at(&pass.keys, index, A::alone());
    uint64_t prefix = 0;
#pragma unroll 1
    for (unsigned i = 0, used = 0; i < LEADING_NUMBERS && used < 64; i++) {
        const unsigned bits = pass.fused->varying_bits[i];
        if (bits) prefix |= leading_number<A>(pass, key, i) << (64 - bits) >> used;
        used += bits;
    }
    return prefix;
}
