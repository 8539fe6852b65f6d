/* What the host and the kernels agree on. */
#pragma once

#include "kernels/backend/slice.h"

enum {
    WARP = 32,
    VECTOR_BYTES = 16,
    ROWS = 4, /* vectors that a thread takes from each tile */
    SCAN_THREADS = 256,
    SCAN_BLOCKS = 4, /* that a multiprocessor holds, at least */
    WEIGH_BLOCKS = 3,
    MAX_SCAN_BLOCKS = 2048,
    COMPACT_MIN_THREADS = 256,
    COMPACT_MAX_THREADS = 1024,
    COMPACT_STAGES = 3,
    /* A warp's part of a tile, behind the vector that comes before it. */
    SEGMENT_VECTORS = 1 + ROWS * WARP,
    /* Whole records may leave this much of it unused. */
    SEGMENT_SPARE_BYTES = 2 * MAX_COMPACTED_BYTES + VECTOR_BYTES,
    /* A slice is at most 2 GiB, and may start inside a vector. */
    MAX_TILES = (1U << 31) / (COMPACT_MIN_THREADS / WARP *
                              (SEGMENT_VECTORS * VECTOR_BYTES - SEGMENT_SPARE_BYTES)) +
                1,
};

/* Where the blocks of a launch meet. It is all zero between launches. */
struct meeting {
    unsigned long long arrivals; /* blocks done << 32 | the sum of their counts */
    uint32_t best_hit; /* the complement of the first hit, or 1 past the last kept; 0 for none */
    uint32_t tickets;
    uint32_t company_answers[MAX_BATCH];
    uint64_t tile_counts[MAX_TILES]; /* 0 until the tile is counted */
};

struct launch {
    struct slice slice;
    struct meeting *meeting;
    /* In host memory, and 0 until it is there: the count in the low half, and in the high half 2
     * more than the summary's first or last, or 1 with neither. A company's answers follow it. */
    volatile uint64_t *answer;
    struct error_stats *block_errors; /* in host memory too, for SINK_ERRORS */
};

#ifndef __CUDACC_RTC__
#ifdef __cplusplus
extern "C" {
#endif

/* Kernels for cudaLaunchKernel. Each takes one struct launch. */
const void *scan_kernel(enum source source, unsigned width);
const void *row_counts_kernel(unsigned width);
const void *weigh_kernel(unsigned width);
const void *compact_kernel(enum source source, unsigned width, unsigned extras);
/* This one takes a struct query_batch too. */
const void *counts_kernel(unsigned width);

#ifdef __cplusplus
}
#endif
#endif
