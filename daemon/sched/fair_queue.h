/* Whose step runs next on a device: the waiting user who has had the least of its time. */
#pragma once

#include "daemon/sched/job.h"

/* Puts a job that has a step ready at the back of its user's queue. */
void fair_queue_push(struct job *job);
void fair_queue_remove(struct job *job);

/* Takes the next job that a free executor could serve, or gives NULL. */
struct job *fair_queue_pop(struct device *device);

/* For a job that was just popped: whether no other waits for its device or runs there. */
bool fair_queue_has_to_itself(const struct job *job);

/* A free executor for it. Sorts get the executors of least priority, and small steps those of most.
 */
struct executor *fair_queue_executor_for(const struct job *job);

/* Around the executor's step. These take and free the executor, and measure each user's time. */
void fair_queue_begin(struct executor *executor, struct job *job, uint64_t now);
void fair_queue_end(struct executor *executor, uint64_t now);
