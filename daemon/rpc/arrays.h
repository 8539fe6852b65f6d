/* The requests that make an array on a device: a new resident one, or an import of a client's own
 * GPU memory by CUDA IPC. A user's imports open and close on a worker, in the order of requests. */
#pragma once

#include "daemon/rpc/services.h"

/* Gives UNIQD_OK if it has taken the request. */
uniqd_status allocation_begin(struct request *request, const Uniqd__Allocate *message,
                              uniqd_error *err);

/* On success it answers the request, with a handle to the whole allocation. */
uniqd_status import_begin(struct request *request, const Uniqd__DeviceMemory *message,
                          uniqd_error *err);

/* Answers a release once the memory that its user has given up is closed, and so safe to free. */
void import_answer_release(struct request *request);
