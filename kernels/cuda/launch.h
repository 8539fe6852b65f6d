/* What the host and the kernels agree on. */
#pragma once

#include "kernels/slice.h"

enum {
    WARP = 32,
    VECTOR_BYTES = 16,
    ROWS = 4, /* vectors that a thread takes from each tile */
    SCAN_THREADS = 256,
    COMPACT_MIN_THREADS = 256,
    COMPACT_MAX_THREADS = 1024,
    COMPACT_STAGES = 3,
    /* A warp's part of a tile, behind the vector that comes before it. */
    SEGMENT_VECTORS = 1 + ROWS * WARP,
    /* A slice is at most 2 GiB, and may start inside a vector. */
    MAX_TILES = (1U << 31) / (COMPACT_MIN_THREADS * ROWS * VECTOR_BYTES) + 1,
};

/* Where the blocks of a launch meet. It is all zero between launches. */
struct meeting {
    unsigned long long arrivals; /* blocks done << 32 | the sum of their counts */
    uint32_t best_hit; /* the complement of the first hit, or 1 past the last kept; 0 for none */
    uint32_t tickets;
    uint64_t tile_counts[MAX_TILES]; /* 0 until the tile is counted */
};

struct launch {
    struct slice slice;
    struct meeting *meeting;
    volatile uint64_t
        *answer; /* in host memory: the count, under 2 more than that index, or under 1 */
};

#ifndef __CUDACC_RTC__
#ifdef __cplusplus
extern "C" {
#endif

/* Kernels for cudaLaunchKernel. Each takes one struct launch. */
const void *scan_kernel(enum source source, unsigned width);
const void *compact_kernel(enum source source, unsigned width, bool has_extras);

#ifdef __cplusplus
}
#endif
#endif
