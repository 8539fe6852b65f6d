/* For logic that is written once, and compiled both as C for the CPU and as CUDA for the GPU. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__ static inline
/* The T at an address, which on a GPU must be aligned for it. */
#define AT(T, address) (*(T *)(address))
#else
#define HOST_DEVICE static inline __attribute__((always_inline, unused))
#define AT(T, address)                                                                             \
    (((struct __attribute__((packed, may_alias)) { T value; } *)(address))->value)
#endif

#ifdef __CUDA_ARCH__
#define COUNT_BITS(word) ((unsigned)__popcll(word))
#define LOWEST_BIT(word) ((unsigned)__ffsll(word) - 1)
#define HIGHEST_BIT(word) (63 - (unsigned)__clzll(word))
#define ATOMIC_OR(word, bits) atomicOr((unsigned long long *)(word), bits)
#define ATOMIC_AND(word, bits) atomicAnd((unsigned long long *)(word), bits)
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
/* The loads that a thread should have in flight. A CPU finds them by itself. */
#define LOADS_AHEAD 8
#else
#define COUNT_BITS(word) ((unsigned)__builtin_popcountll(word))
#define LOWEST_BIT(word) ((unsigned)__builtin_ctzll(word))
#define HIGHEST_BIT(word) (63 - (unsigned)__builtin_clzll(word))
#define ATOMIC_OR(word, bits) __atomic_fetch_or(word, bits, __ATOMIC_RELAXED)
#define ATOMIC_AND(word, bits) __atomic_fetch_and(word, bits, __ATOMIC_RELAXED)
#define UNROLLED
#define ROLLED
#define LOADS_AHEAD 1
#endif

HOST_DEVICE uint64_t lesser(uint64_t a, uint64_t b) { return a < b ? a : b; }

/* A number of 1, 2, 4 or 8 bytes. */
HOST_DEVICE uint64_t load_aligned(const char *from, unsigned size) {
    if (size == 4) return AT(const uint32_t, from);
    if (size == 8) return AT(const uint64_t, from);
    return size == 2 ? AT(const uint16_t, from) : AT(const uint8_t, from);
}

/* The same at any address. */
HOST_DEVICE uint64_t load_number(const char *from, unsigned size) {
#ifdef __CUDA_ARCH__
    if ((uintptr_t)from & (size - 1)) {
        uint64_t number = 0;
        for (unsigned i = 0; i < size; i++) number |= (uint64_t)(uint8_t)from[i] << 8 * i;
        return number;
    }
#endif
    return load_aligned(from, size);
}

HOST_DEVICE void store_number(char *to, unsigned size, uint64_t number) {
#ifdef __CUDA_ARCH__
    if ((uintptr_t)to & (size - 1)) {
        for (unsigned i = 0; i < size; i++) to[i] = (char)(number >> 8 * i);
        return;
    }
#endif
    if (size == 4) AT(uint32_t, to) = (uint32_t)number;
    else if (size == 8) AT(uint64_t, to) = number;
    else if (size == 2) AT(uint16_t, to) = (uint16_t)number;
    else AT(uint8_t, to) = (uint8_t)number;
}

/* The widest number, up to 8 bytes, of which an element of that size is a whole count. */
HOST_DEVICE unsigned unit_of(unsigned size) { return size % 8 ? size & -size : 8; }

HOST_DEVICE void copy_element(char *to, const char *from, unsigned size) {
    const unsigned unit = unit_of(size);
    for (unsigned done = 0; done < size; done += unit)
        store_number(to + done, unit, load_number(from + done, unit));
}
