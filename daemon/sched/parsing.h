/* Parses a job's long expression on a worker, one at a time for each user. */
#pragma once

#include "daemon/quota/work.h"
#include "kernels/task.h"

struct job;

struct parsing {
    struct work_item item;
    struct predicate predicate;
    uniqd_status status;
    uniqd_error error;
};

/* The job is in JOB_AWAITS_PARSE until it has its test and its device, or has failed. */
void parsing_start(struct job *job);
