/* How a slice is cut into chunks, and which thread gets which. */
#pragma once

#include "kernels/cpu/isa.h"
#include "kernels/cpu/pool.h"
#include "proto/util/base.h"

enum {
    CHUNK_BYTES = 128 * KIB,
    CACHED_CHUNK_BYTES = 256 * KIB, /* two of a compaction's wait in a second-level cache */
    SHARE_BYTES = 256 * KIB,        /* the least that is worth one more thread */
    PROBE_BYTES = 32 * KIB,         /* what a search looks at before it wakes any */
};

struct engine {
    const struct isa *isa;
    struct pool *pool;
    uint64_t uncached_bytes; /* a pass over this many writes past the caches */
};

/* Lives on the stack of the thread that posts the work. */
struct partition {
    /* A bit for each of few chunks; else a count. All threads write it, so it has a line alone. */
    struct {
        _Alignas(LINE_BYTES) _Atomic uint64_t claimed;
    };
    const struct engine *engine;
    const struct slice *slice;
    uint64_t chunk_length, chunks;
    unsigned threads;
    unsigned most_at_once; /* chunks that a thread may claim together */
    bool writes_uncached;
};

/* What one thread holds. Start it with first_claim(). */
struct chunk_claim {
    uint64_t chunk, start; /* the numbers of the first chunk, and of its first element */
    uint64_t own;
};

/* Whether the slice repays more than one thread. */
bool is_worth_partitioning(const struct slice *slice);

void partition_slice(const struct engine *engine, const struct slice *slice, struct partition *out);

static inline struct chunk_claim first_claim(void) {
    return (struct chunk_claim){.own = pool_thread_number()};
}

/* Takes more of the slice, unless none is left: the earliest, if `in_order` or if it has many
 * chunks. Else a thread goes first for those that it had in the last job, whose elements its cache
 * may still hold. */
bool claim_next(struct partition *partition, struct chunk_claim *claim, bool in_order,
                struct slice *out);

/* For a chunk that has been claimed. */
bool is_any_unclaimed_before(const struct partition *partition, uint64_t chunk);

void write_out(const struct partition *partition, char *to, const char *from, size_t bytes);
