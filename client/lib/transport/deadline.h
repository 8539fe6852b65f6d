/* How long a request may take, and what ends the wait for it. */
#pragma once

#include <uniqd/types.h>

#include "proto/util/base.h"

/* How late a request may be before the daemon is doubted, and how often it is asked again. */
enum { GRACE_US = 250000 };
/* How often a wait calls should_stop(). */
enum { ASK_TO_STOP_US = 20000 };

/* Once a request is overdue, the daemon must show that it is alive. */
struct patience {
    uint64_t deadline;
    bool expires;     /* the deadline also ends it, with UNIQD_E_DEADLINE */
    bool is_optional; /* the caller can do without a daemon that is silent, and abandons it */
    const uniqd_job *stoppable; /* a job whose should_stop() also ends it; or NULL */
};

/* The same deadline, for what has to be done however late it is. */
static inline struct patience without_expiry(struct patience patience) {
    return (struct patience){.deadline = patience.deadline, .is_optional = patience.is_optional};
}

static inline struct patience as_optional(struct patience patience) {
    patience.is_optional = true;
    return patience;
}

static inline uint64_t after_grace(uint64_t time) {
    return MIN(time, NO_DEADLINE - GRACE_US) + GRACE_US;
}

static inline uint64_t expiry_of(struct patience patience) {
    return patience.expires ? patience.deadline : NO_DEADLINE;
}

static inline bool has_expired(struct patience patience) {
    return expiry_of(patience) != NO_DEADLINE && now_us() >= patience.deadline;
}
