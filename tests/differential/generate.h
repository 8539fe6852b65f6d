/* Makes up a trial's options and data, shaped for its operation. */
#pragma once

#include "tests/differential/trial.h"
#include "tests/differential/twins.h"
#include "tests/support/random.h"

struct form {
    uniqd_operation operation;
    bool in_place;
};

#define AS_FORM(tag, ...) {.operation = UNIQD_OP_##tag},
static const struct form all_forms[] = {UNIQD_OPERATIONS(AS_FORM){UNIQD_OP_UNIQUE, true},
                                        {UNIQD_OP_SELECT, true}};

/* What is tested, and how. Trials of one subject mostly share one compiled kernel on a GPU. */
struct subject {
    struct kind a, b; /* b is for the operations on two arrays; with no type, it is like a */
    struct spacing a_spacing, b_spacing;
    uniqd_equality equality; /* for the operations that compare two elements */
    bool tolerant;
    const struct twin *twin;
};

enum rows_wanted { NO_ROWS, FIXED_ROWS, OFFSET_ROWS, BAD_OFFSETS };

struct recipe {
    struct form form;
    struct subject subject;
    uint64_t length; /* fixed rows round it down */
    enum rows_wanted rows;
    bool has_extras;   /* any outputs and options that the operation takes, not just its main one */
    unsigned unwanted; /* but none of these outputs */
    uint64_t keys;     /* if not 0, the data has about this many different values */
};

/* Fills in all but the storage and the place to run. The name says how the data was made. */
void generate_trial(struct trial *trial, struct rng *rng, const struct recipe *recipe);

static inline bool takes_two_arrays(uniqd_operation operation) {
    return operation == UNIQD_OP_EQUAL || operation == UNIQD_OP_MISMATCH ||
           operation == UNIQD_OP_DIFF;
}

static inline bool tests_one_element(uniqd_operation operation) {
    return operation == UNIQD_OP_COUNT || operation == UNIQD_OP_FIND ||
           operation == UNIQD_OP_SELECT;
}
