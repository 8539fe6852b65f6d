/* --top: the longest runs or the commonest values, from the largest count down. */
#pragma once

#include "client/cli/output/invocation.h"

/* As run_into_columns(), but leaves only the top of each row. Of equal counts the earlier wins.
 * The answer has a column of counts and, for unique, one of first indices. */
uniqd_status top_run(struct invocation *call, uniqd_job *job, uniqd_error *err);
