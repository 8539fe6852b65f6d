/* A FIFO reader-writer lock on the byte ranges that a job spans in resident and device arrays.
 *
 * It makes jobs atomic between the threads of a process where the daemon cannot: when the caller
 * runs one, or copies or puts in chunks. It is taken before a client's lock, and never outlasts a
 * public call.
 */
#pragma once

#include <sys/queue.h>

#include "client/lib/transport/deadline.h"

struct range_lock {
    const uniqd_job *job;
    bool (*locks)(const uniqd_array *leaf);
    unsigned roles; /* those with a leaf that it locks */
    TAILQ_ENTRY(range_lock) entry;
};

/* Pairs with range_lock_release(), which the job must outlive. It fails only if should_stop() says
 * so. At the deadline it stops waiting, and the job then fails as overdue. */
uniqd_status range_lock_acquire(struct range_lock *lock, const uniqd_job *job,
                                struct deadline deadline, uniqd_error *err);
void range_lock_release(struct range_lock *lock);

/* The child has none of the threads that held or awaited them. */
void range_locks_after_fork(void);

/* Whether either job writes device memory that the other uses. */
bool device_ranges_conflict(const uniqd_job *job, const uniqd_job *other);
