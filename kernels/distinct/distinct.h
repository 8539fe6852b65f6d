/* The plan for distinct, and forecasts of its route and scratch for those who place the job.
 *
 * It finds the range of the keys, and takes a route that suits them: it counts few keys in bins,
 * sorts many, or finds each element's first by hashing, which does for any. */
#pragma once

#include "kernels/plan/plan.h"

struct plan *distinct_plan(const struct task *task);

/* For an open task. With may_sample it reads a few elements, which must be in host memory. */
enum method distinct_likely_route(const struct task *task, bool may_sample);

/* About the most scratch that it takes: a table, and two copies each of a key and an index. */
static inline uint64_t distinct_worst_scratch(const uniqd_job *job) {
    return job->whole_rows ? job_row_count(job) * 56 : job->input.length * 40;
}
