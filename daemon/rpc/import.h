/* Imports: a client's own GPU memory as a buffer, opened by CUDA IPC. The daemon exports nothing.
 *
 * A user's openings and closings run on a worker in the order of their requests.
 */
#pragma once

#include "daemon/rpc/services.h"

/* On success it answers the request, with a handle to the whole allocation. */
uniqd_status import_begin(struct request *request, const Uniqd__DeviceMemory *message,
                          uniqd_error *err);

/* Answers a release once the memory that its user has given up is closed, and so safe to free. */
void import_answer_release(struct request *request);
