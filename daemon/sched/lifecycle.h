/* The two ends of a job: opening its task, which is what the kernels run, and releasing it all. */
#pragma once

#include "daemon/sched/job.h"

/* Lowers the job to a task, and places it on a device. A long expression is parsed on a worker, and
 * the job is in JOB_AWAITS_PARSE until it has been placed or has failed. */
uniqd_status job_task_open(struct job *job, uniqd_error *err);
/* Gives back the task's scratch and the copies that it read. It keeps its predicate. */
void job_task_reset(struct job *job);

/* Frees one that was refused before it reached the scheduler. Its request stays unanswered. */
void job_discard(struct job *job);
/* Replies to its request, then to its cancellers, and frees it. */
void job_finish(struct job *job, uint64_t now);
