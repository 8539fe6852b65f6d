/* The right answer to a job, by plain loops that share nothing with kernels/. */
#pragma once

#include "tests/differential/reference_sums.h"

struct reference_answer {
    uniqd_status status;
    uniqd_result result;
    uint64_t written[ROLE_COUNT]; /* elements */
    struct reference_sums sums;   /* behind a diff's statistics */
};

/* For a valid job whose arrays all have data, are packed and lie apart. It fills the outputs. */
struct reference_answer reference_run(const uniqd_job *job);

/* The same for a job over many arrays. */
struct reference_answer reference_run_each(const uniqd_job *job);

/* Where a row starts, or with the number of rows where the last ends. */
uint64_t reference_row_edge(const uniqd_job *job, uint64_t row);
