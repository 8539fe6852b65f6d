/* Generates the rest of a case: its rows, what it carries, and its auxiliary outputs. */
#pragma once

#include "tests/differential/case_spec.h"
#include "tests/support/random.h"

/* Gives the length that the input must have. */
uint64_t add_rows(struct job_case *job_case, struct rng *rng, const struct case_spec *spec);

struct test_dtype any_index_dtype(struct rng *rng);

/* For a case whose inputs are filled. */
void add_outputs(struct job_case *job_case, struct rng *rng, const struct case_spec *spec);

/* Makes the offsets start, fall or end wrongly. */
void corrupt_offsets(struct job_case *job_case, struct rng *rng);

enum spacing_style {
    BACKWARDS,
    SKIPPING,
    ODD,
    BROADCAST,
    OVERLAPPING,
    PAGES_APART,
    SPACING_STYLES
};

struct array_spacing spacing_for(struct rng *rng, struct test_dtype dtype,
                                 enum spacing_style style);
/* Mostly packed; else misaligned, or of a style that comes before `end`. */
struct array_spacing any_spacing(struct rng *rng, struct test_dtype dtype, enum spacing_style end);
