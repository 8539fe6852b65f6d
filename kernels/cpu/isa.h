/* The inner loops that are compiled once for each instruction set. */
#pragma once

#include "kernels/passes/key_items.h"

/* Evaluates and sinks meet in masks: element i has bit i % 64 of word i / 64. */
enum { WORD_BITS = 64 };

enum {
    MAX_WIDTH = 8,
    LINE_BYTES = 64,
    /* What is flagged at a time: so little that a sink is done before the prefetches run dry. */
    BLOCK_BYTES = 4096,
    LONG_BLOCK_BYTES = 4 * BLOCK_BYTES,
    BLOCK_ELEMENTS = BLOCK_BYTES, /* at most */
};

/* Some elements of a slice, and their flags. */
struct block {
    uint64_t start; /* within the slice; a multiple of WORD_BITS */
    size_t length;
    size_t count; /* of set bits */
    uint64_t mask[BLOCK_ELEMENTS / WORD_BITS];
};

/* What one thread keeps during a pass over keys. */
struct key_worker {
    struct key_pass pass; /* with first indices of its own, if it has counters of its own */
    struct key_stats seen;
    struct position_cursor cursor;
    /* One for each bin, of 1 or 8 bytes. One that wraps adds what it lost to the pass's count. */
    void *counters;
    unsigned counter_size;
};

/* How many of a slice's flags lie before the first row that starts in it, and before the latest. */
struct row_ranks {
    uint64_t before_first_row, before_open_row;
};

struct isa {
    const char *name;

    /* Evaluates words * 64 elements, and gives the number of bits set. Unless the source is
     * SOURCE_ELEMENT, a[i] is compared with b[i]. */
    size_t (*evaluate)(const struct predicate *predicate, const char *a, const char *b,
                       size_t words, uint64_t *mask);

    /* The number of bits set. */
    size_t (*count)(const uint64_t *mask, size_t words);

    /* Sets bit i of the mask if any is set in the ith group of `parts` bits, and clears the rest of
     * the last word. Zeros follow the groups, up to the end of the word after their last. */
    void (*fold)(const uint64_t *bits, unsigned parts, size_t groups, uint64_t *mask);

    void (*flag_row_starts)(const struct slice *slice, struct block *block);

    /* Writes the counts of the rows that begin in the slice and are followed by one that begins in
     * the block, before which `rank` flags lie. */
    void (*count_rows)(const struct slice *slice, const struct block *block, uint64_t rank,
                       struct row_ranks *row_ranks);

    /* Writes the slice's outputs for a block, given the summary of the blocks before it, in which
     * it updates `last`. */
    void (*compact)(const struct slice *slice, const struct reader *input,
                    const struct block *block, struct summary *before);

    /* Adds the block's pairs to the sums, and the errors of the flagged ones. */
    void (*add_errors)(const struct slice *slice, const struct block *block,
                       struct error_stats *errors);

    /* To each of the first `count` numbers. */
    void (*add)(struct writer numbers, size_t count, uint64_t addend);

    /* memcpy() for a destination that is too large to be worth caching. */
    void (*stream)(char *to, const char *from, size_t bytes);

    /* Items [start, end) of a pass, merged into the outcome. Ranks are only counted, not added up.
     */
    void (*pass)(const struct pass *pass, uint64_t start, uint64_t end, struct outcome *outcome);

    /* Items [start, end) of a pass over keys; see key_loops.h. */
    void (*key_part)(struct key_worker *worker, uint64_t start, uint64_t end);
};

/* For a file that has included all the loops. */
#define ISA_NAMED(name)                                                                            \
    {                                                                                              \
        name, evaluate, count_flags, fold, flag_row_starts, count_rows, compact, add_errors,       \
            add_to_each, stream, run_pass_part, run_key_part                                       \
    }

extern const struct isa isa_portable, isa_avx2, isa_avx512;
