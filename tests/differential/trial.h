/* A trial: a job with its data, where its arrays are to lie, and the check of what comes back. */
#pragma once

#include <uniqd.h>

#include "proto/job.h"

enum storage { IN_HOST, IN_SHARED, IN_CPU, IN_GPU }; /* the last two are resident */

/* Guard elements on one side of an array, all with these bits. */
struct guard {
    uint64_t length, bits;
};

struct layout {
    enum storage storage;
    struct guard before, after; /* before.length is also how far the array is misaligned */
};

struct trial {
    char name[160];
    uniqd_job job; /* each array owns its data; those of outputs are for the reference to fill */
    bool in_place; /* the job that is sent has its input as its output */
    struct layout layouts[ROLE_COUNT];
    uniqd_place must_run_on;
};

/* Gives the array zeroed data. */
void trial_add_array(struct trial *trial, enum role role, uniqd_type type, uint64_t length);
void trial_free(struct trial *trial);

/* Runs the trial through the client and through the reference. If they differ, it prints all about
 * the trial and gives false. */
bool trial_check(const struct trial *trial, uniqd_client *client);

/* Whether the answers' fields agree, wherever they were made. */
bool results_agree(const uniqd_result *a, const uniqd_result *b);

const char *storage_name(enum storage storage);

/* Fails the test at once unless a libuniqd call, which is given &err, succeeds. */
#define MUST(call)                                                                                 \
    do {                                                                                           \
        uniqd_error err;                                                                           \
        if ((call) != UNIQD_OK) ck_abort_msg("%s: %s", #call, err.message);                        \
    } while (0)
