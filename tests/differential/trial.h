/* A trial: a job with its data, where its arrays are to lie, and the check of what comes back. */
#pragma once

#include <uniqd.h>

#include "proto/model/job.h"
#include "tests/differential/kinds.h"

enum storage { IN_HOST, IN_SHARED, IN_CPU, IN_GPU }; /* the last two are resident */

/* Copies of one element, on one side of an array. */
struct guard {
    uint64_t length;
    char element[UNIQD_MAX_RECORD_BYTES];
};

struct spacing {
    int64_t stride; /* as in uniqd_array */
    unsigned skew;  /* bytes by which a record is misaligned */
};

struct layout {
    enum storage storage;
    struct spacing spacing;
    struct guard before, after; /* before.length is also how far the array is misaligned */
};

struct trial {
    char name[160];
    /* Each array is packed and owns its data; those of outputs are for the reference to fill. */
    uniqd_job job;
    uniqd_scalar parameter;
    unsigned in_place; /* the set of outputs that are sent as the same view as their source */
    struct layout layouts[ROLE_COUNT];
    const char *refusal[2]; /* if set, the job is invalid, and the message has these in it */
};

/* Gives the array zeroed data. */
void trial_add_array(struct trial *trial, enum role role, struct kind kind, uint64_t length);
/* Frees the data of its arrays. */
void trial_free(struct trial *trial);

/* Runs the trial through the client and through the reference. If they differ, it prints all about
 * the trial and gives false. */
bool trial_check(const struct trial *trial, uniqd_client *client);

/* Whether the answers' fields agree, wherever they were made. */
bool results_agree(const uniqd_result *a, const uniqd_result *b);

/* Fails the test at once unless a libuniqd call, which is given &err, succeeds. */
#define MUST(call)                                                                                 \
    do {                                                                                           \
        uniqd_error err;                                                                           \
        if ((call) != UNIQD_OK) ck_abort_msg("%s: %s", #call, err.message);                        \
    } while (0)
