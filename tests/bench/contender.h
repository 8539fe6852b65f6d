/* One job with a known answer, as a process of a crowd puts it to the daemon or to CUB. */
#pragma once

#include "tests/bench/study.h"

struct contender {
    struct question question;
    uint64_t expected;
    uniqd_client *client;    /* ours */
    const struct peer *peer; /* or theirs */
};

/* For a job on host arrays. Gets the answer from the caller's CPU. */
uniqd_status contender_new(const struct lab *lab, enum call call, uniqd_job job,
                           struct contender *out, uniqd_error *err);

/* Each is for a forked process, and moves the arrays to the GPU for as long as that lives. */
uniqd_status contender_join_daemon(struct contender *contender, const struct lab *lab,
                                   uniqd_error *err);
uniqd_status contender_join_cub(struct contender *contender, const struct lab *lab,
                                uniqd_error *err);

/* Runs a contender's job once, and fails if the answer is wrong. It suits an experiment's step. */
uniqd_status contender_ask(void *context, uniqd_error *err);
uniqd_status contender_check(const struct contender *contender, uint64_t answer, uniqd_error *err);

/* Gives the finding the job's floor, its place and whether it writes. */
uniqd_status contender_describe(const struct contender *contender, const struct lab *lab,
                                struct finding *out, uniqd_error *err);
void note_cub(struct finding *out, const char *name, double us);

uniqd_job count_of_value(uniqd_array input, int value);
