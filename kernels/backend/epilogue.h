/* The end of an enqueued job, on the device: its result, and the padding of its outputs. */
#pragma once

#include "kernels/backend/pass.h"
#include "kernels/backend/segments.h"

enum { PADDINGS = 4 }; /* output, carried, counts and indices */

/* Of all a writer's capacity from the count on. */
struct padding {
    struct writer to;
    uint64_t bits; /* of an element, or of its real part; 0 for a record */
};

struct epilogue {
    struct result_writer result;
    bool counts_length; /* the count is the form's length, as a copy's is */

    /* A plan gives the count, and by its flags the first hit, in place of the running total's. */
    const uint64_t *count; /* NULL for a single pass */
    struct flags flags;    /* ranked; words is NULL if it has none */
    struct rows rows;
    bool has_whole_rows;             /* then those are the output's */
    const uint64_t *has_bad_offsets; /* NULL without offsets */

    /* A job over many arrays has these instead: as many as the form's length. */
    const struct array_outcome *arrays;
    char *array_results; /* may be NULL */

    bool pads; /* else only bad offsets change the outputs */
    struct padding paddings[PADDINGS];
    uint64_t capacity; /* the least of those that the job has */
    /* Each has the capacity that the job writes. */
    struct writer inverse, output_offsets, row_counts, row_indices, row_equal;
};
