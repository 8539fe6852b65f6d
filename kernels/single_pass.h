/* Which tasks take one sweep, and so need no plan. */
#pragma once

#include "kernels/task.h"

enum {
    BOTH_INPUTS = ROLE_BIT(INPUT) | ROLE_BIT(OTHER),
    PLAIN_GATHER = ROLE_BIT(INPUT) | ROLE_BIT(OUTPUT),
};

/* For an open task, not of distinct: whether its test and outputs allow one sweep on that back end
 * or, with NULL, on any. */
bool task_can_sweep(const struct task *task, const struct backend *backend);

/* Whether some array is out of that back end's reach. */
bool task_is_staged_on(const struct task *task, const struct backend *backend);

/* What divides the address of every element of these arrays, where they lie or in a stage. */
unsigned task_alignment(const struct task *task, const struct backend *backend, unsigned roles);

/* For a gather: whether it has rows, or writes more than its values. */
static inline bool task_wants_extras(const struct task *task) {
    return task->roles & ~PLAIN_GATHER || task->job->row_length;
}
