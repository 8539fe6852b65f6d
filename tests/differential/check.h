/* Runs a case through libuniqd and through the reference, and compares the two. */
#pragma once

#include "tests/differential/job_case.h"

/* Runs the case through the client and through the reference. If they differ, it prints all about
 * the case and gives false. */
bool job_case_check(const struct job_case *job_case, uniqd_client *client);

/* Whether the answers' fields agree, wherever they were made. */
bool results_agree(const uniqd_result *a, const uniqd_result *b);

/* Fails the test at once unless a libuniqd call, which is given &err, succeeds. */
#define MUST(call)                                                                                 \
    do {                                                                                           \
        uniqd_error err;                                                                           \
        if ((call) != UNIQD_OK) ck_abort_msg("%s: %s", #call, err.message);                        \
    } while (0)
