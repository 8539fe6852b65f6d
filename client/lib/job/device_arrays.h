/* A call's device arrays. Each is lent to the daemon where it lies, or copied to a buffer that can
 * be lent, or copied to the host. */
#pragma once

#include "client/lib/job/call.h"

/* Waits for their streams, and turns those that are copied into views of the copy. After a failure
 * too, the call needs device_arrays_close(). */
uniqd_status device_arrays_open(struct call *call, uniqd_error *err);

/* For an array that is still on the device: lends it on the present link, and gives its handle. */
uniqd_status device_array_route(struct call *call, enum role role, uniqd_array *wire,
                                uniqd_error *err);

/* Copies back what the job wrote to copies. */
uniqd_status device_arrays_bring_home(const struct call *call, uniqd_error *err);
void device_arrays_close(struct call *call);

/* Not 0 if there are any, since they must be closed before the caller has its memory back. */
uint64_t device_arrays_staged_bytes(const struct call *call);
