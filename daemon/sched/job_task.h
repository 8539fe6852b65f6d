/* The life of a job's task, which is what the kernels run. */
#pragma once

#include "daemon/sched/job.h"

/* Lowers the job to a task, and places it on a device. A long expression is parsed on a worker, and
 * the job is in JOB_AWAITS_PARSE until it has been placed or has failed. */
uniqd_status job_task_open(struct job *job, uniqd_error *err);
/* Gives back the task's scratch and the copies that it read. A reset keeps its predicate. */
void job_task_close(struct job *job);
void job_task_reset(struct job *job);
