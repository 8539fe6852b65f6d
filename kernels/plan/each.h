/* The plan of a job over many arrays: a segmented slice for each kind of array. */
#pragma once

#include "kernels/plan/plan.h"

/* For a job that has arrays: the first that is likely to need a program, or else 0. */
uint32_t each_costliest(const uniqd_job *job);

/* Sets the task's length to that of all its arrays, and its operands' sizes to their means. */
void each_measure(struct task *task);

/* How the kind of that array uses a program. */
struct program_use each_program_use(const struct task *task, uint32_t array,
                                    const struct program *program);

struct plan *each_plan(const struct task *task);
