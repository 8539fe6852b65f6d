/* One job with a known answer, which a forked process runs on the daemon or with CUB. */
#pragma once

#include "tests/bench/scenario.h"

struct checked_job {
    struct peer_query query;
    uint64_t expected;
    uniqd_client *client;            /* ours */
    const struct peer_library *peer; /* or theirs */
};

/* For a job on host arrays. Gets the answer from the caller's CPU. */
uniqd_status checked_job_new(const struct scenario_env *env, enum bench_call call, uniqd_job job,
                             struct checked_job *out, uniqd_error *err);

/* Each is for a forked process, and moves the arrays to the GPU for as long as that lives. */
uniqd_status checked_job_use_daemon(struct checked_job *checked, const struct scenario_env *env,
                                    uniqd_error *err);
uniqd_status checked_job_use_cub(struct checked_job *checked, const struct scenario_env *env,
                                 uniqd_error *err);

/* Runs the job once, and fails if the answer is wrong. It can be a timing_spec's step. */
uniqd_status checked_job_run(void *context, uniqd_error *err);
uniqd_status checked_job_verify(const struct checked_job *checked, uint64_t answer,
                                uniqd_error *err);

/* Records the job's floor, its place and whether it writes. */
uniqd_status checked_job_describe(const struct checked_job *checked, const struct scenario_env *env,
                                  struct row_result *out, uniqd_error *err);
void add_cub_time(struct row_result *out, const char *name, double us);

uniqd_job count_of_value(uniqd_array input, int value);
