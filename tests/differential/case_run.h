/* The steps of checking one case: placing its arrays, and comparing all with the reference. */
#pragma once

#include "tests/differential/guarded_array.h"
#include "tests/differential/reference_job.h"

enum { UNTOUCHED_BYTE = 0xa5 };

struct case_run {
    const struct job_case *job_case;
    uniqd_client *client;
    struct guarded_array arrays[MAX_SLOTS];
    uniqd_array *children[ROLE_COUNT]; /* as placed */
    struct reference_answer want;
};

/* A second call gives the same memory the case's present data. */
uniqd_status case_run_place(struct case_run *run, uniqd_error *err);
/* The job on the arrays as placed. */
uniqd_job case_run_job(const struct case_run *run);
/* Sets want, and fills the case's own outputs. */
void case_run_predict(struct case_run *run);

/* err holds the job's message. */
uniqd_status case_run_compare_answer(const struct case_run *run, uniqd_status status,
                                     const uniqd_result *got, uniqd_error *err);
uniqd_status case_run_compare_memory(const struct case_run *run, uniqd_error *err);

/* Releases the arrays. If the check has failed, it prints all about the case and gives false. */
bool case_run_end(struct case_run *run, uniqd_status status, uniqd_error *err);

/* Whether the answers' fields agree, wherever they were made. */
bool results_agree(const uniqd_result *a, const uniqd_result *b);
