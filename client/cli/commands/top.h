/* --top: the longest runs or the commonest values. */
#pragma once

#include "client/cli/output/invocation.h"

/* As run_into_columns(), but leaves only the top of each row. Of equal counts, the one that would
 * be listed first wins. The answer has a column of counts and, for unique or text, of indices. */
uniqd_status top_run(struct invocation *call, uniqd_job *job, uniqd_error *err);
