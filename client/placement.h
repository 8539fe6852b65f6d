/* Whether a job runs in the caller or goes to the daemon. */
#pragma once

#include "client/call.h"
#include "kernels/task.h"

/* For a call whose homes are found. It may wait for other threads' jobs on its shared arrays. task
 * starts zeroed; if the job is kept, it may be left open, so that an expression is parsed once. */
bool placement_keeps_in_caller(struct call *call, struct task *task);

/* Runs a job that was kept, whose arrays have no handles, and closes the task. */
void placement_run_in_caller(struct call *call, struct task *task);

/* Whether the daemon was only to save time on host arrays, and has failed and left them alone. */
bool placement_may_take_back(const struct call *call, uniqd_status status);
