/* Runs a valid job where placement says, and in the caller if auto chose a daemon that fails it. */
#pragma once

#include "client/lib/job/offload.h"

/* Runs it to its end. *result is written if the status has one. */
uniqd_status dispatch_run(uniqd_client *client, const uniqd_job *job, struct deadline deadline,
                          uniqd_result *result, uniqd_error *err);

/* Starts it, as a call that no thread awaits. On success it pairs with dispatch_finish(). */
uniqd_status dispatch_start(struct call *call, uniqd_client *client, const uniqd_job *job,
                            struct deadline deadline, uniqd_error *err);
/* offload_finish(), for outputs of any size. */
uniqd_status dispatch_finish(struct call *call, uniqd_error *err);
