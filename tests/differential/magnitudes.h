/* Data for a diff's statistics: numbers of like size, from anywhere in their type's range. */
#pragma once

#include "tests/differential/job_case.h"
#include "tests/support/random.h"

/* Fills input and other, and names the case. */
void fill_with_magnitudes(struct job_case *job_case, struct rng *rng);
