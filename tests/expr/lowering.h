/* Lowers a job and runs its predicate, with no back end between. */
#pragma once

#include "kernels/expr/interpret.h"
#include "kernels/expr/lower.h"

/* A binary predicate if the job has another array. The job must be valid. */
uniqd_status try_lowering(const uniqd_job *job, struct predicate *out, uniqd_error *err);
struct predicate lowered(const uniqd_job *job);

/* Of a range predicate, as kernels/backend/slice.h defines it. */
bool is_in_range(const struct predicate *predicate, uint64_t x);

/* As program_evaluate() does, for the job's arrays; a range predicate will do too. */
void compute_flags(const uniqd_job *job, const struct predicate *predicate, enum vector_width width,
                   uint64_t *mask);
