/* Running and submitting jobs that have been read, and collecting and cancelling them. */
#pragma once

#include "client/lib/job/client.h"

/* What a valid job must also pass in the library: its arrays have memory, and do not overlap. */
uniqd_status job_check_memory(const uniqd_job *job, uniqd_error *err);

/* These are called without the lock. A prepared job has passed that, and has its defaults. */
typedef uniqd_status job_runner(uniqd_client *client, const uniqd_job *job, uniqd_result *result,
                                uniqd_error *err);
job_runner job_run_prepared;
/* Checks and runs a copy between two arrays, which is one step of something larger. */
job_runner job_run_copy;
/* With run_now, that runs the job inside the call, and its outcome is left to be collected. */
uniqd_status job_submit_prepared(uniqd_client *client, const uniqd_job *job, job_runner *run_now,
                                 uint64_t *ticket, uniqd_error *err);

/* Frees any submissions as they are, and leaves the lists empty. Their regions are left to
 * regions_clear(). */
void submissions_reset(struct submissions *submissions);

/* Returns once the daemon has released the arrays of them all, and frees them. */
void submissions_cancel_all(uniqd_client *client);
