/* Where a new array lives, and where a job runs. */
#pragma once

#include "daemon/device.h"

uniqd_status place_array(struct devices *devices, uniqd_place on, uint64_t bytes,
                         struct device **out, uniqd_error *err);

/* homes has the GPU that holds each of the job's arrays, or NULL. */
uniqd_status place_job(struct devices *devices, const struct task *task,
                       struct device *const homes[ROLE_COUNT], struct device **out,
                       uniqd_error *err);
