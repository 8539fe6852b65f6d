/* Feeds steps to the devices' executors, polls for their ends, and finishes jobs.
 *
 * Events only note what has changed. The work is done in scheduler_advance(), just before the loop
 * would sleep, so no job is ever freed while a caller is using it.
 */
#pragma once

#include "daemon/sched/fair_queue.h"
#include "daemon/sched/shutdown.h"

struct scheduler {
    struct job_context context;
    struct tick *tick;
    uv_async_t wake;  /* for the executors' threads */
    uv_timer_t alarm; /* for the first deadline */
    struct job_table jobs;
    struct fair_queue queues[MAX_DEVICES];
    struct job_queue ended;
    bool has_changed; /* some job, since the executors were last filled */
    struct shutdown shutdown;
};

/* Set its tick and its context's pointers first. */
uniqd_status scheduler_open(struct scheduler *scheduler, uv_loop_t *loop, uniqd_error *err);
void scheduler_close(struct scheduler *scheduler);

/* Takes over a job whose task is open, and queues it for the locks on its arrays. */
void scheduler_add(struct scheduler *scheduler, struct job *job);

/* Collects, finishes and starts what it can. Gives whether to call it again without sleeping. */
bool scheduler_advance(struct scheduler *scheduler, uint64_t now);
