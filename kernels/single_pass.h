/* Which tasks take a single pass, and so need no plan. */
#pragma once

#include "kernels/plan/task_state.h"

enum {
    BOTH_INPUTS = ROLE_BIT(INPUT) | ROLE_BIT(OTHER),
    INPUT_AND_OUTPUT = ROLE_BIT(INPUT) | ROLE_BIT(OUTPUT),
};

/* For an open task, not of distinct: whether its predicate and outputs allow a single pass on
 * that back end or, with NULL, on any. */
bool task_is_single_pass(const struct task *task, const struct backend *backend);

/* Whether some array is not accessible to that back end. */
bool task_is_staged_on(const struct task *task, const struct backend *backend);

/* What divides the address of every element of these arrays, where they lie or once staged. */
unsigned task_alignment(const struct task *task, const struct backend *backend, unsigned roles);

/* For a compaction: whether it has rows, or writes more than its values. */
static inline bool task_wants_aux(const struct task *task) {
    return task->roles & ~INPUT_AND_OUTPUT || task->job->row_length;
}
