/* Running a single pass on the columns of its zips, where they lie. */
#pragma once

#include "kernels/plan/task_state.h"

/* For an unplaced task with zips. If they suit a kernel, this fills `columns`, and gives the task
 * those, the kernel and its step length. Otherwise it leaves the task as it was. */
uniqd_status direct_zips_try(struct slice_columns *columns, struct task *task,
                             struct backend *backend, uniqd_error *err);
