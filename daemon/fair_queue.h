/* Whose step runs next on a device: the waiting user who has had the least of its time. */
#pragma once

#include "daemon/job.h"

/* Puts a job that has a step ready at the back of its user's queue. */
void fair_queue_push(struct job *job);
void fair_queue_remove(struct job *job);

/* Takes the next job that a free lane could serve, or gives NULL. */
struct job *fair_queue_pop(struct device *device);

/* For a job that was just popped: whether no other waits for its device or runs there. */
bool fair_queue_has_to_itself(const struct job *job);

/* A free lane for it. Sorts get the lanes of least priority, and small steps those of most. */
struct lane *fair_queue_lane_for(const struct job *job);

/* Around the lane's step. These take and free the lane, and measure each user's time. */
void fair_queue_begin(struct lane *lane, struct job *job, uint64_t now);
void fair_queue_end(struct lane *lane, uint64_t now);
