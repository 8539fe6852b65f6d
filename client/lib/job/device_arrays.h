/* A job's device arrays. Each is exported to the daemon where it lies, or staged in a device buffer
 * that can be exported, or else staged in host memory. */
#pragma once

#include "client/lib/job/client.h"

struct device_arrays;

/* Waits for their streams, and points the job at the copies of those that are staged. The job,
 * its children and the deadline must outlive *out, which pairs with device_arrays_close() even on
 * failure. */
uniqd_status device_arrays_open(uniqd_client *client, uniqd_job *job,
                                const struct deadline *deadline, struct device_arrays **out,
                                uniqd_error *err);
void device_arrays_close(struct device_arrays *devices, bool job_succeeded);

/* For a leaf that is still on the device, in a copy of the job: registers its export on the present
 * link, and makes the leaf refer to it by handle. */
uniqd_status device_arrays_register(const struct device_arrays *devices, const struct leaf *leaf,
                                    uniqd_error *err);

/* Copies staged outputs to the program's arrays. */
uniqd_status device_arrays_copy_back(const struct device_arrays *devices,
                                     const uniqd_result *result, uniqd_error *err);

/* Never 0, since even an export must be closed before the program has its memory back. */
uint64_t device_arrays_staged_bytes(const struct device_arrays *devices);
