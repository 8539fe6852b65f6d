/* Shared scans: one read of an array serves a batch of queued counts and searches, of any users.
 *
 * A batch is formed anew for each slice, so a cancelled job is simply not in the next.
 */
#pragma once

#include "daemon/sched/fair_queue.h"

/* For a step that is about to run: takes the same step of other jobs, as the executor's batch
 * members. They have then left their queues. */
void shared_scan_form(struct fair_queue *queue, struct executor *executor);

/* When it has ended: gives the executor's step and each batch member's its own summary. */
void shared_scan_split(struct executor *executor);
