/* Another user, in a process of its own, who keeps a daemon's GPU as busy as it can. */
#pragma once

#include <stdatomic.h>

#include "tests/bench/study.h"

/* tag, name */
#define FLOODS(X)                                                                                  \
    X(COUNT, "count")                                                                              \
    X(UNIQUE, "unique") X(PREDICATE, "predicate") X(SORT, "sort") X(CHURN, "churn")
#define AS_FLOOD(tag, name) FLOOD_##tag,
enum flood_kind { FLOODS(AS_FLOOD) FLOOD_KINDS };

struct flood {
    pid_t pid;
    struct flood_news {
        atomic_bool has_begun;
        atomic_uint jobs_done;
        uniqd_error why_ended;
    } * news; /* in memory that both processes map */
};

/* Returns once the flood is under way. Stop it even if this fails. As root, the other user is a
 * second uid on the local socket; else it is a token on tcp://, where nothing can be pinned. */
uniqd_status flood_start(struct flood *flood, const struct lab *lab, enum flood_kind kind,
                         uniqd_error *err);

/* Adds what it got done to the finding. Fails if it has ended by itself. */
uniqd_status flood_check(const struct flood *flood, struct finding *out, uniqd_error *err);

/* Waits for the daemon to let go of its jobs and arrays too. */
void flood_stop(struct flood *flood, const struct lab *lab);
