/* Producing the columns of an answer, and listing or saving as much of them as was asked for. */
#pragma once

#include "client/cli/output/invocation.h"

/* Runs a prepared job into a column for each role of a set of ROLE_BIT()s, which may be empty.
 * Those that only rows have are left out of a job without rows. */
uniqd_status listing_run(struct invocation *call, uniqd_job *job, unsigned roles, uniqd_error *err);
