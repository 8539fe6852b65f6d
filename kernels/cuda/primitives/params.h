/* The tile geometry and kernel parameters that host and device code share. A tile is STRIPES
 * stripes, and a stripe is one 16-byte vector for each thread, so loads are coalesced. */
#pragma once

#include "kernels/backend/segments.h"

enum {
    WARP = 32,
    VECTOR_BYTES = 16,
    STRIPES = 4, /* vectors for each thread in a tile */
    REDUCE_THREADS = 256,
    REDUCE_BLOCKS = 4,    /* the least occupancy, in blocks for each multiprocessor */
    SEGMENTED_BLOCKS = 3, /* these two need more registers, and a spill costs more than a block */
    ERROR_BLOCKS = 2,
    MAX_REDUCE_BLOCKS = 2048,
    MAX_MERGED_BLOCKS = 1024, /* of a reduction whose blocks leave outcomes in the workspace */
    MIN_SEGMENTED_GRID = 64,  /* so that a block's share of a slice has 32-bit indices */
    COMPACT_MIN_THREADS = 256,
    COMPACT_NARROW_THREADS = 512, /* the most that 99 KiB of shared memory can serve */
    COMPACT_STAGES = 3,
    /* A segment is a warp's part of a tile in shared memory, after one vector of halo. */
    SEGMENT_VECTORS = 1 + STRIPES * WARP,
    /* Padding, since a segment holds only whole records. */
    SEGMENT_PAD_BYTES = 2 * MAX_COMPACTED_BYTES + VECTOR_BYTES,
    GRID_WORKSPACE_BYTES = 256 << 10,
};

/* For blocks of so many threads. A slice is at most 2 GiB, and may start inside a vector. */
#define MAX_TILES(threads)                                                                         \
    ((1U << 31) / ((threads) / WARP * (SEGMENT_VECTORS * VECTOR_BYTES - SEGMENT_PAD_BYTES)) + 1)

/* Global memory through which a grid's blocks cooperate, for one launch at a time. */
struct grid_state {
    struct outcome total; /* an enqueued job's running total */
    /* For each block's errors or outcome, and for CUB. */
    uint64_t workspace[GRID_WORKSPACE_BYTES / sizeof(uint64_t)];

    /* The rest is zero between launches. */
    unsigned long long arrivals; /* blocks finished << 32 | the sum of their counts */
    uint32_t best_hit;  /* by atomicMax: ~(the first hit), or 1 past the last kept; 0 for none */
    uint32_t next_tile; /* dynamic tile scheduling: the next tile to claim */
    uint32_t batch_results[MAX_BATCH];
    uint32_t piece_arrivals[MAX_MERGED_BLOCKS]; /* for the segment that starts in that block */
    /* For the decoupled look-back; see compact.cuh. Only what the device can use is allocated. */
    uint64_t tile_states[MAX_TILES(COMPACT_MIN_THREADS)];
};

enum { ERROR_WORDS = sizeof(struct error_stats) / sizeof(uint64_t) };
#define NO_WORD (UINT64_MAX - 1) /* no error, index or count */

/* Mapped host memory, where a slice's last block leaves its summary. */
struct host_summary {
    /* 0 until publish_result(). Low half: the count. High half: the summary's first or last index
     * plus 2, or 1 with neither. */
    volatile uint64_t word;
    /* A struct error_stats. A fence to the host takes over a microsecond, so each word is instead
     * NO_WORD until it arrives. */
    volatile uint64_t errors[ERROR_WORDS];
    volatile uint64_t ticket; /* see grid_release() */
    uint64_t batch_answers[MAX_BATCH];
};

/* Who hears of a launch's end. */
struct grid_owner {
    struct grid_state *grid;
    struct host_summary *host;
    uint64_t ticket; /* 0 if the host need not know when the grid state is free */
    bool enqueues;   /* the summary goes to the running total, and not to the host */
    bool has_total;  /* an earlier launch of the job has begun that */
};

struct kernel_params {
    struct slice slice;
    struct grid_owner owner;
    uint32_t parts; /* the slice has so many elements for each of the job's; see by_parts() */
    struct segment_table table;  /* with a count of 0 unless the slice is segmented */
    struct result_writer result; /* what slice.result points to, if that is not NULL */
};
