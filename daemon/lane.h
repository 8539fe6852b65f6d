/* A lane: room for one step in flight on a device, and a thread for the steps that block. */
#pragma once

#include <stdatomic.h>
#include <uv.h>

#include "kernels/step.h"

/* The loop owns a lane, except from lane_run() or lane_wait() until lane_collect() is true. */
struct lane {
    struct backend *backend;
    unsigned number;
    struct stage stage;
    uint64_t staged_us; /* when a step last used it */

    struct job *job; /* NULL when the lane is free */
    struct step step;
    struct rider { /* another job that the step answers for; see shared_pass.h */
        struct job *job;
        struct step step;
    } riders[MAX_COMPANY - 1];
    unsigned rider_count;
    struct company company;
    uint64_t started_us, polled_until_us;
    bool polled; /* launched from the loop, which is watching for its end */
    uniqd_status status;
    uniqd_error error;

    uv_thread_t thread;
    uv_sem_t ordered;
    enum { LANE_RUN, LANE_WAIT, LANE_EXIT } order;
    atomic_bool finished;
    /* The loop keeps calling lane_collect(), and does so once more after it clears this. */
    atomic_bool is_watched;
    uv_async_t *wake;
};

/* The thread signals wake whenever it finishes an order that is not watched. */
uniqd_status lane_open(struct lane *lane, struct backend *backend, unsigned number,
                       uv_async_t *wake, uniqd_error *err);
void lane_close(struct lane *lane);

/* Has the thread run the step, or sleep until the step that was launched ends. */
void lane_run(struct lane *lane, bool is_watched);
void lane_wait(struct lane *lane);

/* True once for each order, when status, error and the step's summary are there to read. */
bool lane_collect(struct lane *lane);
