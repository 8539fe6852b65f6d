/* Decodes a job, resolves its arrays to memory, and hands it to the scheduler. */
#pragma once

#include "daemon/rpc/services.h"
#include "proto/wire/frame.h"

/* On success the job owns the request. A refused job has changed nothing. A plain job has no
 * message. */
uniqd_status job_submit(struct request *request, const Uniqd__Job *message,
                        const struct frame *frame, uniqd_error *err);
