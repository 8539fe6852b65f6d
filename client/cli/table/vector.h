/* The vector instructions of the reader's fast paths. Without them it takes the general ones. */
#pragma once

#include <stdbool.h>

#ifdef __x86_64__
#include <immintrin.h>
#include <sys/platform/x86.h>

#define VECTORIZED __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt")))

/* Every processor with these has the others too. */
static inline bool has_vectors(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

#define WIDE_VECTORIZED __attribute__((target("avx512bw,avx512vbmi2,popcnt")))

/* As glibc has it, so that GLIBC_TUNABLES can hide them from a test. */
static inline bool has_wide_vectors(void) {
    return CPU_FEATURE_ACTIVE(AVX512BW) && CPU_FEATURE_ACTIVE(AVX512_VBMI2);
}
#else
#define VECTORIZED

static inline bool has_vectors(void) { return false; }
#endif
