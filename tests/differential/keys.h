/* Data for distinct, with a given number of different values. */
#pragma once

#include "tests/differential/job_case.h"
#include "tests/support/random.h"

/* Fills the input and names the case. The count is exact if the type and the length allow it. */
void fill_with_keys(struct job_case *job_case, struct rng *rng, uint64_t keys);
