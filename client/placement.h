/* Whether a job runs in the caller or goes to the daemon. */
#pragma once

#include "client/call.h"

/* For a call whose homes are found. It may wait for other threads' jobs on its shared arrays. */
bool placement_keeps_in_caller(struct call *call);

/* Runs a job that was kept, whose arrays have no handles. */
void placement_run_in_caller(struct call *call);

/* Whether the daemon was only to save time on host arrays, and has failed and left them alone. */
bool placement_may_take_back(const struct call *call, uniqd_status status);
