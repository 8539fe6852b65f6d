/* A pass: a bounded chunk of work on flags, the bitmap that a predicate leaves of a whole job.
 *
 * Every pointer here is to the back end's memory, and aligned for what it points to unless it is to
 * a job's elements. Indices count from the start of the job.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "kernels/backend/slice.h"
#include "kernels/backend/texts.h"
#include "proto/model/array.h"

enum { RANK_WORDS = 8, RANK_BITS = 64 * RANK_WORDS };

/* A bitmap with a rank directory (a prefix sum by blocks).
 * Both arrays have length / RANK_BITS + 1 blocks, and ranks one entry more. Spare bits are 0. */
struct flags {
    uint64_t length;
    uint64_t *words;
    uint64_t *ranks; /* for each block, how many flags come before it; PASS_RANK fills it */
};

/* A job without rows has one, of its whole length. */
struct rows {
    uint64_t count;
    uint64_t length;        /* of each, if there are no offsets */
    const uint64_t *starts; /* count + 1 of them, checked, and where no client can change them */
};

/* In place of a count. */
#define BAD_OFFSETS UINT64_MAX

enum pass_kind {
    PASS_COPY_OFFSETS,  /* over offsets */
    PASS_CHECK_OFFSETS, /* over rows; outcome.first is the first that ends before it starts */
    /* Over offsets, for a job that cannot stop to refuse them. The first sets *has_bad_offsets, and
     * the second then puts valid ones in their place. */
    PASS_FLAG_BAD_OFFSETS,
    PASS_REPLACE_BAD_OFFSETS,
    PASS_PACK,        /* over elements */
    PASS_ZIP,         /* over elements: from columns to records, or back */
    PASS_ROW_STARTS,  /* over rows */
    PASS_RANK,        /* over blocks of flags; outcome.count is the rank at their end */
    PASS_LONG_RUNS,   /* over words of flags */
    PASS_FIRST_FLAG,  /* over one item; outcome.first is the lowest flag, of which there is one */
    PASS_ROW_ANSWERS, /* over row edges */
    PASS_EMIT,        /* over elements, from a multiple of 64; outcome.count is how many are kept */
    /* Over texts. outcome.first is the first that ends before it starts, and outcome.count is not 0
     * if any is longer than `longest`. */
    PASS_CHECK_TEXTS,
    PASS_COMPARE_TEXTS, /* over pairs of texts: a code of 1 where they differ, and else 0 */
};

static inline bool is_text_pass(enum pass_kind kind) { return kind >= PASS_CHECK_TEXTS; }

enum { PASS_COLUMNS = 6 };

struct zip_column {
    char *data;
    int64_t stride;
    uint16_t size, offset; /* of its field */
    bool is_bits;          /* for a flag or a bool */
    uint8_t first_bit;
    /* A flag comes after its value, which it blanks where that is missing. */
    bool is_flag, is_of_time;
    uint16_t value_size, value_offset;
};

/* Readers and writers start at the pass's first item or, if compacted, at its first kept one. */
struct pass {
    enum pass_kind kind;
    uint64_t start, length;
    struct flags flags; /* the kept elements */
    struct flags heads; /* the first of each run, kept or not; often the same flags */
    struct rows rows;
    union {
        struct {
            struct reader from;
            struct writer to;
            uint64_t shift; /* is added to each offset */
        } copy;             /* offsets are widened to 8 bytes, with no sign */
        struct {
            struct texts a, b;
            uint32_t *codes; /* from the job's first pair */
        } texts;
        struct {
            char *records; /* packed */
            uint32_t size, column_count;
            bool unzips;
            bool clears; /* each record first, since it has flags, or bytes outside its fields */
            struct zip_column columns[PASS_COLUMNS];
        } zip;
        bool sets_starts; /* PASS_ROW_STARTS sets or clears the first bit of each row */
        struct {
            uint64_t *starts, *has_bad_offsets;
            uint64_t end; /* the job's length */
        } offsets;
        uint64_t min_length; /* PASS_LONG_RUNS keeps, in flags, the heads of runs this long */
        struct {
            struct writer offsets, counts, indices, equal;
            uint32_t index_lag; /* a hit's index is this much less than its flag's */
        } answers;
        struct {
            struct reader input, carry;
            struct writer output, carried, counts, indices, inverse;
        } emit;
    };
};
