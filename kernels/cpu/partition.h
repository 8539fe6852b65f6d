/* How a slice is cut into chunks, and which thread gets which. */
#pragma once

#include "kernels/cpu/parallel.h"

/* Lives on the stack of the thread that posts the work. */
struct division {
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
struct claim {
    uint64_t chunk, start; /* the numbers of the first chunk, and of its first element */
    uint64_t own;
};

/* Whether the slice repays more than one thread. */
bool is_worth_dividing(const struct slice *slice);

void divide_slice(const struct engine *engine, const struct slice *slice, struct division *out);

static inline struct claim first_claim(void) { return (struct claim){.own = pool_thread_number()}; }

/* Takes more of the slice, unless none is left: the earliest, if `in_order` or if it has many
 * chunks. Else a thread goes first for those that it had in the last job, whose elements its cache
 * may still hold. */
bool claim_next(struct division *division, struct claim *claim, bool in_order, struct slice *out);

/* For a chunk that has been claimed. */
bool is_any_unclaimed_before(const struct division *division, uint64_t chunk);

void write_out(const struct division *division, char *to, const char *from, size_t bytes);

struct summary parallel_gather(struct division *division);
