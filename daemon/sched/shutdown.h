/* How the daemon stops, in a bounded time whatever its jobs do.
 *
 * It refuses new work, then interrupts its jobs, then aborts those that write in place. The loop
 * stops as soon as no job is left. If a sort, a compile or a worker that hangs in a driver or a
 * file system outlasts all that, the process exits with a failure.
 */
#pragma once

#include "daemon/sched/job_table.h"

enum { STOP_SECONDS = 20 }; /* from the second phase to that exit */

struct shutdown {
    struct job_table *jobs;
    struct devices *devices;
    uv_timer_t timer;
    bool has_begun, is_device_broken;
    uniqd_status status; /* UNIQD_OK until jobs are interrupted */
    uniqd_error error;
};

/* From the first phase, which lasts that long. */
void shutdown_drain(struct shutdown *shutdown, unsigned drain_seconds, const char *why);
/* From the second, in which jobs fail with this status. It never goes back a phase. */
void shutdown_now(struct shutdown *shutdown, uniqd_status status, const char *why);
/* The same, if an error has left a device useless. */
void shutdown_if_device_broke(struct shutdown *shutdown);
