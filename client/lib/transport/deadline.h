/* How long a request may take, and what else ends the wait for it. Times are now_us() values. */
#pragma once

#include <uniqd/types.h>

#include "proto/util/base.h"

enum {
    /* How late a request may be before the daemon is probed, and the time between probes. */
    GRACE_US = 250000,
    /* How often a wait calls should_stop(). */
    STOP_POLL_US = 20000,
};

struct deadline {
    uint64_t at;      /* past this, the daemon must answer liveness probes */
    bool expires;     /* ...and the request fails with UNIQD_E_DEADLINE */
    bool is_optional; /* the caller has a fallback, so it abandons an unresponsive daemon */
    const uniqd_job *stoppable; /* a job whose should_stop() also ends the wait; or NULL */
};

/* Starts a job's clock. */
static inline struct deadline deadline_of_job(const uniqd_job *job) {
    return (struct deadline){deadline_after(job->timeout_us), .expires = true,
                             .stoppable = job->should_stop ? job : NULL};
}

/* Overdue from the start, so that a hung daemon is detected within seconds. */
static inline struct deadline deadline_overdue(void) { return (struct deadline){.at = now_us()}; }

static inline uint64_t deadline_expiry(struct deadline deadline) {
    return deadline.expires ? deadline.at : NO_DEADLINE;
}

/* Gives the time that is left as a timeout, 0 for none. Returns false once it has expired. */
static inline bool deadline_time_left(struct deadline deadline, uint64_t *timeout_us) {
    const uint64_t expiry = deadline_expiry(deadline), now = expiry == NO_DEADLINE ? 0 : now_us();
    *timeout_us = expiry == NO_DEADLINE || now >= expiry ? 0 : expiry - now;
    return now < expiry;
}

static inline bool deadline_has_expired(struct deadline deadline) {
    return !deadline_time_left(deadline, &(uint64_t){0});
}

static inline uint64_t after_grace(uint64_t time) {
    return MIN(time, NO_DEADLINE - GRACE_US) + GRACE_US;
}

static inline struct timespec timespec_of(uint64_t us) {
    return (struct timespec){(time_t)(us / 1000000), (long)(us % 1000000 * 1000)};
}
