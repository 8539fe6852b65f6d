/* The commands that hand a job over their arrays to the library. */
#pragma once

#include "client/cli/output/invocation.h"

/* The job that the options describe, without its arrays. */
uniqd_job job_for(const struct invocation *call, uniqd_operation operation);
/* Runs such a count or diff on the call's arrays, for call->result alone. */
uniqd_status run_for_result(struct invocation *call, uniqd_job job, uniqd_error *err);

uniqd_status run_count(struct invocation *call, uniqd_error *err);
uniqd_status run_find(struct invocation *call, uniqd_error *err);
uniqd_status run_select(struct invocation *call, uniqd_error *err);
uniqd_status run_isin(struct invocation *call, uniqd_error *err);
uniqd_status run_equal(struct invocation *call, uniqd_error *err);
uniqd_status run_diff(struct invocation *call, uniqd_error *err);
uniqd_status run_adjacent_find(struct invocation *call, uniqd_error *err);
uniqd_status run_unique(struct invocation *call, uniqd_error *err);
uniqd_status run_distinct(struct invocation *call, uniqd_error *err);
uniqd_status run_bincount(struct invocation *call, uniqd_error *err);
