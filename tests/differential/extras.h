/* Makes up what surrounds a trial's input: its rows, what it carries, and its outputs. */
#pragma once

#include "tests/differential/generate.h"

/* Gives the length that the input must have. */
uint64_t add_rows(struct trial *trial, struct rng *rng, const struct recipe *recipe);

/* For a trial whose inputs are filled. */
void add_outputs(struct trial *trial, struct rng *rng, const struct recipe *recipe);

/* Makes the offsets start, fall or end wrongly. */
void spoil_offsets(struct trial *trial, struct rng *rng);

enum spacing_style {
    BACKWARDS,
    SKIPPING,
    ODD,
    BROADCAST,
    OVERLAPPING,
    PAGES_APART,
    SPACING_STYLES
};

struct spacing spacing_for(struct rng *rng, struct kind kind, enum spacing_style style);
