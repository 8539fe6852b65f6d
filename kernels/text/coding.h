/* The coding plan: turns a job's text into u32 codes, and then has the job run on those. */
#pragma once

#include "kernels/plan/plan.h"

/* Whether one of its zips has text that is still bytes. */
bool job_needs_coding(const uniqd_job *job);

/* What coding moves through memory. */
uint64_t coding_bytes(const struct task *task);

struct plan *coding_plan(const struct task *task);
