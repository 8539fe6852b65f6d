/* Feeds steps to the devices' executors, watches for their ends, and finishes jobs.
 *
 * The calls here only note what has changed. The work is done once in each turn of the loop, just
 * before it would sleep, so no job is ever freed under a caller's feet.
 */
#pragma once

#include "daemon/device/device.h"
#include "daemon/sched/job_table.h"
#include "daemon/transport/ring_poller.h"
#include "daemon/util/throttle.h"

/* Under a sanitizer every job is freed, so that a late use shows. */
#ifdef __SANITIZE_ADDRESS__
enum { MAX_SPARE_JOBS = 0 };
#else
enum { MAX_SPARE_JOBS = 64 };
#endif

struct scheduler {
    struct devices *devices;
    uv_prepare_t tick;
    uv_idle_t spinner; /* while it is active, the loop polls instead of sleeping */
    uv_async_t wake;   /* for the executors' threads */
    uv_timer_t alarm;  /* for the first deadline */

    struct job_table jobs;
    struct job_queue ended;
    struct job *spare_jobs[MAX_SPARE_JOBS + 1];
    unsigned spare_count;
    bool has_changed; /* some job, since the executors were last filled */

    struct throttle throttle;
    struct ring_poller ring_poller;
    uint64_t tick_us;        /* the clock as last read, for what need not be exact */
    bool has_socket_waiting; /* so the turn should end */
    uint64_t awake_until_us;

    /* See shutdown.h. */
    bool stopping, device_broken;
    uv_timer_t stop_timer;
    uniqd_status stop_status; /* UNIQD_OK until jobs are interrupted */
    uniqd_error stop_error;
};

/* What an interruption does to a job that has begun to write in place, whose array would be left
 * neither as it was nor as it should be. */
enum stop_mode { SPARE_IN_PLACE, ABORT_IN_PLACE };

/* How long such a job is spared when the daemon or its GPU must stop. */
enum { IN_PLACE_GRACE_MS = 10000 };

uniqd_status scheduler_open(struct scheduler *scheduler, uv_loop_t *loop, struct devices *devices,
                            uniqd_error *err);
void scheduler_close(struct scheduler *scheduler);

void scheduler_add(struct scheduler *scheduler, struct job *job);
/* Looks again at whether the job can run, or has ended. */
void scheduler_update(struct scheduler *scheduler, struct job *job);
/* Stops the job with this failure, unless it already has its answer. */
void scheduler_interrupt(struct scheduler *scheduler, struct job *job, enum stop_mode mode,
                         uniqd_status status, const uniqd_error *error);

static inline uint64_t scheduler_read_clock(struct scheduler *scheduler) {
    return scheduler->tick_us = now_us();
}

/* After a reply to a client with no mailbox: keeps polling the sockets for BUSY_POLL_US. */
void scheduler_stay_awake(struct scheduler *scheduler);
