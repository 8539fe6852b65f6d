/* Keeps the threads of a process from seeing half of one another's work on resident and device
 * arrays, where the daemon cannot: when the caller runs the job, or copies or puts in steps.
 *
 * It is a readers-writer lock on the bytes that a job spans, granted in order of arrival. It is
 * taken before a client's lock, and never outlasts a public call.
 */
#pragma once

#include <sys/queue.h>

#include "client/lib/transport/deadline.h"

struct range_lock {
    const uniqd_job *job;
    unsigned roles; /* those that it locks */
    TAILQ_ENTRY(range_lock) entry;
};

/* The job must last until the drop. It fails only if should_stop() says so. At the deadline it
 * stops waiting, and leaves the job to find that its time has run out. */
uniqd_status range_lock_take(struct range_lock *lock, const uniqd_job *job,
                             struct patience patience, uniqd_error *err);
void range_lock_drop(struct range_lock *lock);

/* The child has none of the threads that held or awaited them. */
void range_locks_after_fork(void);
