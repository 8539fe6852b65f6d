/* Rows and data for distinct of whole rows, many of which are the same or all but the same. */
#pragma once

#include "tests/differential/case_spec.h"
#include "tests/differential/value_pool.h"

/* As add_rows(). */
uint64_t add_whole_rows(struct job_case *job_case, struct rng *rng, const struct case_spec *spec);

/* Fills the input from a pool that is classified, and names the case. */
void fill_whole_rows(struct job_case *job_case, struct rng *rng, const struct value_pool *pool);
