/* Lets the waiting counts and searches of one array, whoever's they are, ride along on a single
 * read of it.
 *
 * They share a slice at a time, so one that is cancelled just does not come to the next.
 */
#pragma once

#include "daemon/lane.h"

/* For a step that is about to run: takes the same step of other jobs, as the lane's riders. They
 * have then left their queues. */
void shared_pass_gather(struct lane *lane);

/* When it has ended: gives the lane's step and each rider's its own summary. */
void shared_pass_divide(struct lane *lane);
