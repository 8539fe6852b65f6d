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

/* Around each step. */
void fair_queue_begin(struct job *job, const struct step *step);
void fair_queue_end(struct job *job, const struct step *step, uint64_t elapsed_us);
