/* Feeds steps to the devices' lanes, watches for their ends, and finishes jobs.
 *
 * The calls here only note what has changed. The work is done once in each turn of the loop, just
 * before it would sleep, so no job is ever freed under a caller's feet.
 */
#pragma once

#include "daemon/device.h"
#include "daemon/mailroom.h"

/* Under a sanitizer every job is freed, so that a late use shows. */
#ifdef __SANITIZE_ADDRESS__
enum { MAX_SPARE_JOBS = 0 };
#else
enum { MAX_SPARE_JOBS = 64 };
#endif

struct scheduler {
    struct devices *devices;
    uv_prepare_t turn;
    uv_idle_t spinner; /* while it is active, the loop polls instead of sleeping */
    uv_async_t wake;   /* for the lanes' threads */
    uv_timer_t alarm;  /* for the first deadline */

    struct job_queue by_deadline; /* every job, soonest first */
    struct job_queue by_id;
    struct job_queue ended;
    uint64_t job_count, last_id;
    struct job *spare_jobs[MAX_SPARE_JOBS + 1];
    unsigned spare_count;
    bool has_changed; /* some job, since the lanes were last filled */

    struct mailroom mailroom;
    uint64_t turn_us;        /* the clock as last read, for what need not be exact */
    bool has_socket_waiting; /* so the turn should end */
    uint64_t awake_until_us;
    bool stopping;
    bool device_broken;
};

uniqd_status scheduler_open(struct scheduler *scheduler, uv_loop_t *loop, struct devices *devices,
                            uniqd_error *err);
void scheduler_close(struct scheduler *scheduler);

void scheduler_add(struct scheduler *scheduler, struct job *job);
/* Looks again at whether the job can run, or has ended. */
void scheduler_update(struct scheduler *scheduler, struct job *job);
/* Stops the job with this failure, unless it already has its answer or must run to its end. */
void scheduler_interrupt(struct scheduler *scheduler, struct job *job, uniqd_status status,
                         const uniqd_error *error);

static inline uint64_t scheduler_read_clock(struct scheduler *scheduler) {
    return scheduler->turn_us = now_us();
}

/* After a reply to a client with no mailbox: keeps polling the sockets for LINGER_US. */
void scheduler_stay_awake(struct scheduler *scheduler);

/* Refuses new work, and stops the loop once no job is left. */
void scheduler_drain(struct scheduler *scheduler, const char *why);
/* The same, and interrupts every job with this status. */
void scheduler_stop(struct scheduler *scheduler, uniqd_status status, const char *why);
/* Does so if an error has left a device useless. */
void scheduler_check_devices(struct scheduler *scheduler);
