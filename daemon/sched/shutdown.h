/* How the daemon stops, in a bounded time whatever its jobs do.
 *
 * It refuses new work, then interrupts its jobs, then aborts those that write in place. The loop
 * stops as soon as no job is left. If a sort, a compile or a worker that hangs in a driver or a
 * file system outlasts all that, the process exits with a failure.
 */
#pragma once

#include "daemon/sched/scheduler.h"

enum { STOP_SECONDS = 20 }; /* from the second stage to that exit */

/* From the first stage, which lasts that long. */
void shutdown_drain(struct scheduler *scheduler, unsigned drain_seconds, const char *why);
/* From the second, in which jobs fail with this status. It never goes back a staging buffer. */
void shutdown_now(struct scheduler *scheduler, uniqd_status status, const char *why);
/* The same, if an error has left a device useless. */
void shutdown_if_device_broke(struct scheduler *scheduler);
