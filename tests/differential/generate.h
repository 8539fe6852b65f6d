/* Generates a case's options and data, shaped for its operation. */
#pragma once

#include "tests/differential/case_spec.h"
#include "tests/support/random.h"

/* Fills in all but the storage and the place to run. The name says how the data was made. */
void generate_case(struct job_case *job_case, struct rng *rng, const struct case_spec *spec);

/* For an array that is added to a case afterwards. */
void choose_slot_guards(struct job_case *job_case, struct rng *rng, unsigned slot);

static inline bool takes_two_arrays(uniqd_operation operation) {
    return operation == UNIQD_OP_EQUAL || operation == UNIQD_OP_MISMATCH ||
           operation == UNIQD_OP_DIFF;
}

static inline bool has_unary_predicate(uniqd_operation operation) {
    return operation == UNIQD_OP_COUNT || operation == UNIQD_OP_FIND ||
           operation == UNIQD_OP_SELECT;
}
