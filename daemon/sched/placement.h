/* Where a new array lives, and where a job runs. */
#pragma once

#include "daemon/sched/job.h"

uniqd_status place_array(struct devices *devices, uniqd_place on, uint64_t bytes,
                         struct device **out, uniqd_error *err);

/* Sets the device of a job whose task is open, and adds the job to that device's load. */
uniqd_status place_job(struct devices *devices, struct job *job, uniqd_error *err);

/* Takes a job off its device's load, if it was placed. */
void unplace_job(struct job *job);

/* For a job that is not ready, and has no scratch. */
void job_move(struct job *job, struct device *device);
