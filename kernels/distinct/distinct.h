/* The plan for distinct, and forecasts of its route and scratch for those who place the job.
 *
 * It finds the range of the keys. Then one of three routes leaves items in ascending order, with a
 * flag on one for each value: a histogram, a hash table or a sort. */
#pragma once

#include "kernels/plan/plan.h"

struct plan *distinct_plan(const struct task *task);

/* For an open task. With may_sample it reads a few elements, which must be in host memory. */
enum method distinct_likely_route(const struct task *task, bool may_sample);

/* About the most scratch that it takes: a sort has two copies each of a key and an index. */
static inline uint64_t distinct_worst_scratch(const uniqd_job *job) {
    return job->input.length * 32;
}
