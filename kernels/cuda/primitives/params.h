/* The tile geometry and kernel parameters that host and device code share. A tile is STRIPES
 * stripes, and a stripe is one 16-byte vector for each thread, so loads are coalesced. */
#pragma once

#include "kernels/backend/slice.h"

enum {
    WARP = 32,
    VECTOR_BYTES = 16,
    STRIPES = 4, /* vectors for each thread in a tile */
    REDUCE_THREADS = 256,
    REDUCE_BLOCKS = 4, /* the least occupancy, in blocks for each multiprocessor */
    ERROR_BLOCKS = 3,
    MAX_REDUCE_BLOCKS = 2048,
    COMPACT_MIN_THREADS = 256,
    COMPACT_MAX_THREADS = 1024,
    COMPACT_STAGES = 3,
    /* A segment is a warp's part of a tile in shared memory, after one vector of halo. */
    SEGMENT_VECTORS = 1 + STRIPES * WARP,
    /* Padding, since a segment holds only whole records. */
    SEGMENT_PAD_BYTES = 2 * MAX_COMPACTED_BYTES + VECTOR_BYTES,
    /* A slice is at most 2 GiB, and may start inside a vector. */
    MAX_TILES = (1U << 31) / (COMPACT_MIN_THREADS / WARP *
                              (SEGMENT_VECTORS * VECTOR_BYTES - SEGMENT_PAD_BYTES)) +
                1,
};

/* Global memory through which a grid's blocks cooperate. It is all zero between launches. */
struct grid_state {
    unsigned long long arrivals; /* blocks finished << 32 | the sum of their counts */
    uint32_t best_hit;  /* by atomicMax: ~(the first hit), or 1 past the last kept; 0 for none */
    uint32_t next_tile; /* dynamic tile scheduling: the next tile to claim */
    uint32_t batch_results[MAX_BATCH];
    uint64_t tile_states[MAX_TILES]; /* for the decoupled look-back; see compact.cuh */
};

struct kernel_params {
    struct slice slice;
    struct grid_state *grid;
    /* Mapped host memory, 0 until publish_result(). Low half: the count. High half: the summary's
     * first or last index plus 2, or 1 with neither. A batch's results follow this word. */
    volatile uint64_t *result;
    struct error_stats *block_errors; /* mapped host memory: one for each block, for SINK_ERRORS */
};
