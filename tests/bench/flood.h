/* Another user, in a process of its own, who keeps a daemon as busy as it can. */
#pragma once

#include <stdatomic.h>

#include "tests/bench/scenario.h"

/* tag, name */
#define FLOODS(X)                                                                                  \
    X(COUNT, "count")                                                                              \
    X(UNIQUE, "unique") X(PREDICATE, "predicate") X(SORT, "sort") X(CHURN, "churn")
#define AS_FLOOD(tag, name) FLOOD_##tag,
enum flood_kind { FLOODS(AS_FLOOD) FLOOD_KINDS };

struct flood {
    pid_t pid;
    struct flood_stats {
        atomic_bool has_begun;
        atomic_uint jobs_done;
        uniqd_error error;
    } * stats; /* in memory that both processes map */
};

/* Runs in the other process, and returns only if it fails. */
typedef uniqd_status flood_body(const struct scenario_env *env, size_t kind,
                                struct flood_stats *stats, uniqd_error *err);

/* For an enum flood_kind. */
flood_body flood_gpu;

/* For a body. As root, the other user is a second uid on the local socket; else it is a token on
 * tcp://, where nothing can be pinned. */
uniqd_status flood_connect(const struct scenario_env *env, uniqd_place on, uniqd_client **out,
                           uniqd_error *err);

/* Returns once the flood is under way. Stop it even if this fails. */
uniqd_status flood_start(struct flood *flood, const struct scenario_env *env, flood_body *body,
                         size_t kind, uniqd_error *err);

/* Records how many jobs it finished. Fails if it has ended by itself. */
uniqd_status flood_check(const struct flood *flood, struct row_result *out, uniqd_error *err);

/* Waits for the daemon to let go of its jobs and arrays too. */
void flood_stop(struct flood *flood, const struct scenario_env *env);
