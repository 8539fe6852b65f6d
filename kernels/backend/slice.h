/* A slice: a predicate that gives one bit per element, fed to a sink, over part of an array. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "kernels/backend/host_device.h"
#include "proto/model/facts.h"

/* Every comparison with a constant, for every type. In unsigned arithmetic of the element's width:
 *     key = top bit of x set ? x ^ flip : x;    in range = key - low <= span
 * flip is 0 for integers. For floats it is every bit but the sign, which puts keys in order. */
struct range {
    uint64_t flip, low, span;
};

enum difference_kind {
    DIFFERENT_BITS,
    DIFFERENT_TRUTH, /* one is zero and the other is not; width 1 only */
    DIFFERENT_FLOAT, /* -0 equals +0 */
};

struct difference {
    enum difference_kind kind;
    uint64_t nan_above; /* see struct type_facts */
    bool nans_equal;    /* else a NaN differs from everything */
};

struct predicate {
    enum source source;
    unsigned width;               /* bytes in an element: 1, 2, 4 or 8 */
    bool negate;                  /* inverts every bit */
    struct range range;           /* for SOURCE_ELEMENT */
    struct difference difference; /* for the others */

    /* If not NULL, this stands in for range and difference, and the width is 0. */
    const struct program *program;
    const void *kernel; /* what the back end's prepare() made of it */
};

/* A program that only asks whether two packed arrays of one float type are within a tolerance. */
struct closeness {
    uniqd_type type; /* none for any other program */
    bool nans_equal;
    double rtol, atol;
};

/* Elements of a job's input from some index on. data is NULL for an array that is absent. */
struct reader {
    const char *data;
    int64_t stride;
    uint32_t size;
};

/* An output of packed elements, or of numbers of 1, 4 or 8 bytes. If absent, its capacity is 0. */
struct writer {
    char *data;
    uint64_t capacity;
    uint32_t size;
};

/* Auxiliary outputs of SINK_COMPACT or SINK_COUNT, on a back end that writes_aux. Each is a job's
 * whole array, and none is in place. The last run's count is how long it is so far. */
struct aux_outputs {
    struct reader carry;
    struct writer carried, counts, indices, inverse;
    uint64_t start, kept_before; /* the slice's index in the job, and the count up to there */
    uint64_t last_kept;          /* the index of the last of those */

    /* Rows of one length, which start a run each and rule out indices and an inverse. */
    struct writer offsets;
    struct writer row_counts; /* for SINK_COUNT; a row's grows with each of its slices */
    uint64_t first_row;       /* the first that starts at or after the slice does */
    uint32_t first_row_start; /* within the slice */
    uint32_t row_length;      /* 0 without rows; this and the above stop at UINT32_MAX */
};

/* How many rows start in the slice before this index. */
HOST_DEVICE uint32_t rows_before(const struct aux_outputs *aux, int64_t index) {
    return index > aux->first_row_start
               ? (uint32_t)(index - aux->first_row_start - 1) / aux->row_length + 1
               : 0;
}

HOST_DEVICE int64_t start_of_row(const struct aux_outputs *aux, uint32_t row) {
    return aux->first_row_start + (int64_t)row * aux->row_length;
}

/* A back end that writes_aux also compacts by a program, if the elements are packed and no
 * larger than this. Auxiliary outputs then need each to be one aligned number. */
enum { MAX_COMPACTED_BYTES = 64 };
/* A GPU counts by row in rows this long, with a precompiled predicate of one element. */
enum { LONG_ROW_BYTES = 16384 };

enum { MAX_BATCH = 16 };

/* The counts and searches of a shared scan. Their ranges all have the predicate's flip, and none is
 * negated. */
struct query_batch {
    unsigned size;
    unsigned searching; /* a bit for each that is a search */
    struct range ranges[MAX_BATCH];
    /* They start as 0. A search's is the 32-bit complement of its first hit, or stays 0. */
    uint64_t answers[MAX_BATCH];
};

/* What turns a job's total into its result. */
struct result_form {
    uint64_t length;
    uint8_t sink;
    bool is_pair, lengths_differ;
    bool seeks_same, omits_index; /* see struct operation_facts */
};

/* Where an enqueued job's result goes, in the back end's memory. Any pointer may be NULL. */
struct result_writer {
    struct result_form form;
    int64_t *count, *index;
    bool *found, *equal;
    double *max_abs, *max_rel;
    int64_t *max_abs_index, *max_rel_index, *nans, *finite;
    double *mean_abs, *rmse, *rel_l2, *cosine, *input_rms, *other_rms;
    uint64_t *max_ulps;
};

/* For SINK_ERRORS of records: the members of a, and then as many of b, in the back end's memory. */
struct record_pairs {
    const struct member *members;
    uint32_t count;
    bool has_numbers; /* an opaque record has none to add up */
};

/* A client may change a and b while a slice runs. The answer is then arbitrary, but the count is
 * at most the length, and out receives that many elements of a and nothing else. */
struct slice {
    struct predicate predicate;
    enum sink sink;
    uint64_t start;  /* the index of its first element in the job */
    uint64_t length; /* elements, at least 1 */
    const void *a, *b;
    int64_t a_stride, b_stride; /* bytes; read only with a program, or for SINK_ERRORS */
    bool has_previous;          /* SOURCE_NEIGHBOURS: a[-1] exists */
    uint8_t a_type, b_type;     /* for SINK_ERRORS: each a uniqd_type */
    struct record_pairs records;
    void *out;         /* apart from a, or in place: the same array, at or before a */
    uint64_t capacity; /* elements past this are counted but not written */
    struct aux_outputs aux;
    struct query_batch *batch; /* in host memory */
    /* In host memory, for the last slice of an enqueued job: it writes the result too. */
    const struct result_writer *result;
    /* In host memory, or NULL: the job's, in place of a, b, out and aux; see columns.h. */
    const struct slice_columns *columns;
};

HOST_DEVICE bool stores_flags(const struct slice *slice) {
    return slice->sink == SINK_FLAGS || (slice->sink == SINK_ERRORS && slice->out);
}

enum {
    AUX_CARRY = 1,
    AUX_COUNTS = 2,
    AUX_INDICES = 4,
    AUX_INVERSE = 8,
    AUX_ROWS = 16,
    ALL_AUX = 31
};

/* Which of those a slice has. */
HOST_DEVICE unsigned aux_mask(const struct slice *slice) {
    const struct aux_outputs *aux = &slice->aux;
    return (aux->carried.capacity ? AUX_CARRY : 0) | (aux->counts.capacity ? AUX_COUNTS : 0) |
           (aux->indices.capacity ? AUX_INDICES : 0) | (aux->inverse.capacity ? AUX_INVERSE : 0) |
           (aux->row_length ? AUX_ROWS : 0);
}

#define NO_HIT UINT64_MAX

/* The largest of something and the lowest index that has it. With none yet, the value is -1. */
struct argmax {
    double value;
    uint64_t index;
};

/* Over the pairs of finite values. All zeros is the sums of none; see passes/error_sums.h. */
struct error_sums {
    uint64_t pairs;
    uint64_t ulps_bound; /* one more than the largest; 0 with no floats of one type */
    double gaps, gap_squares, a_squares, b_squares, products;
    int32_t gap_scale;
    int16_t a_scale, b_scale;
};

struct error_stats {
    struct argmax absolute, relative; /* these and the NaNs are of the pairs that differ */
    uint64_t nans;
    struct error_sums sums;
};

struct summary {
    uint64_t count; /* 0 for SINK_FIRST */
    uint64_t first; /* an index within the slice; NO_HIT with none, or if the sink finds none */
    uint64_t last;  /* with aux.counts and a count: the index of the last kept element */
    struct error_stats errors; /* for SINK_ERRORS */
};

/* Of a pass, or of a whole job. */
struct outcome {
    uint64_t count;
    uint64_t first; /* NO_HIT with none */
    struct error_stats errors;
};
