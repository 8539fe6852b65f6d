/* The end of a job. Both of these release its arrays and free it. */
#pragma once

#include "daemon/sched/job.h"

/* For one that was refused before it reached the scheduler. Its request stays unanswered. */
void job_discard(struct job *job);
/* Replies to its request, and then to its cancellers. */
void job_finish(struct job *job, uint64_t now);
