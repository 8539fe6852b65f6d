/* Which arrays and options each operation takes. */
#pragma once

#include "proto/model/job.h"

/* Checks all that can be known without looking at memory or handles. */
uniqd_status job_validate(const uniqd_job *job, uniqd_error *err);
