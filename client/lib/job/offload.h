/* Sending one job to the daemon as one request, and finishing it. */
#pragma once

#include "client/lib/job/transfer.h"

/* Connects and makes the attempt, which chooses the transfers and sends; again on UNIQD_E_AGAIN. */
uniqd_status offload_start(struct call *call, uniqd_status (*attempt)(struct call *, uniqd_error *),
                           uniqd_error *err);

/* Sends a call whose transfers are chosen. UNIQD_E_AGAIN if the link closed before it went. */
uniqd_status offload_send(struct call *call, uniqd_error *err);

/* What the status of a transfer means for the job: UNIQD_E_AGAIN if the link has closed since. */
uniqd_status offload_check_link(const struct call *call, uniqd_status status);

/* An optional job cannot be abandoned if a daemon that resumed later would write the program's
 * memory, or once it is submitted. This commits such a job to a daemon that has just answered. */
uniqd_status offload_commit(struct call *call, uniqd_error *err);

/* Asks the daemon to cancel the call, if it is in flight. The job's own reply is the outcome. */
void offload_cancel(const struct call *call, struct deadline deadline);

/* Waits for any reply, copies back the staged outputs, and closes the call. Returns the job's
 * status, and may be called again for that. */
uniqd_status offload_finish(struct call *call, uniqd_error *err);
