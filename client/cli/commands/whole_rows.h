/* The values of distinct --whole-rows. The job only finds where each first occurs, so that no more
 * rows are copied than are listed. */
#pragma once

#include "client/cli/output/invocation.h"

/* Adds the first column: values, which the job fills with the numbers of rows. */
uniqd_status whole_rows_add_column(struct answer *answer, uniqd_error *err);

/* Replaces those numbers by the rows. */
uniqd_status whole_rows_gather(struct invocation *call, const uniqd_job *job, uniqd_error *err);
