/* Makes up a trial's options and data, shaped for its operation. */
#pragma once

#include "tests/differential/trial.h"
#include "tests/support/random.h"

struct form {
    uniqd_operation operation;
    bool in_place;
};

#define AS_FORM(tag, ...) {.operation = UNIQD_OP_##tag},
static const struct form all_forms[] = {UNIQD_OPERATIONS(AS_FORM){UNIQD_OP_UNIQUE, true}};

/* Fills in all but the storage and the place to run. The name says how the data was made. */
struct trial generate_trial(struct rng *rng, struct form form, uniqd_type type, uint64_t length);
