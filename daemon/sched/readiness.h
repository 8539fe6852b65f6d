/* What a job does between getting its locks and its first step, and when memory runs short.
 *
 * A job that cannot have more scratch gives up what it holds and starts over: after waiting for all
 * that it is known to need, or on the CPU.
 */
#pragma once

#include "daemon/sched/job.h"

/* For a job in JOB_UNREADY or JOB_STARTS_OVER with no step out. Unless it fails, the job is then
 * ready or waiting; the end of a wait updates it in the scheduler. */
void readiness_advance(struct job *job);
/* For a job that has failed. Gives false while a worker still has it. */
bool readiness_stop_waiting(struct job *job);

/* Whether its next step may run. If not, the job has failed or will start over. */
bool readiness_check_step(struct job *job);
/* After a step has failed: has the job start over if that can help, and else fails it. */
void readiness_recover(struct job *job, enum step_kind kind, uniqd_status status,
                       const uniqd_error *error);
