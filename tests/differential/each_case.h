/* Builds a case over many arrays, which are cut from the input and other of a few plain cases.
 *
 * So an array's neighbours are its guards, and it may start at any element. */
#pragma once

#include "tests/differential/job_case.h"
#include "tests/support/random.h"

/* It has the model's options, and so many arrays, which are all to be cut. */
void each_case_init(struct job_case *job_case, const uniqd_job *model, uniqd_operation operation,
                    uint64_t count);

/* Takes over the source's inputs, and gives the part that its input now is. */
unsigned each_case_add_source(struct job_case *job_case, struct job_case *source);

void each_case_cut(struct job_case *job_case, uint64_t array, struct piece piece, uint64_t length,
                   uint64_t other_length);

void each_case_add_results(struct job_case *job_case, struct rng *rng);
