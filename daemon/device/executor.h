/* An executor: one stream of a device, and a worker thread for its steps that block. */
#pragma once

#include <stdatomic.h>
#include <uv.h>

#include "daemon/device/sharing.h"
#include "kernels/step.h"

/* To run the step, to sleep until the step that the loop launched ends, or to exit. */
enum executor_command { EXECUTOR_RUN, EXECUTOR_WAIT, EXECUTOR_EXIT };

/* The loop owns an executor, except from executor_post() until executor_collect() is true. */
struct executor {
    struct backend *backend;
    unsigned stream, member_count;
    struct staging staging;
    uint64_t staged_us; /* when a step last used it */

    struct job *job; /* NULL when the executor is free */
    struct step step;
    struct batch_member { /* another job that the step answers for; see shared_scan.h */
        struct job *job;
        struct step step;
    } members[MAX_BATCH - 1];
    struct query_batch batch;
    uint64_t started_us, polled_until_us;
    struct card_use use; /* of a step on a GPU */
    bool polled;         /* launched from the loop, which is watching for its end */
    uniqd_status status;
    uniqd_error error;

    uv_thread_t thread;
    uv_sem_t has_command;
    enum executor_command command;
    atomic_bool finished;
    /* The loop keeps calling executor_collect(), and does so once more after it clears this. */
    atomic_bool is_watched;
    uv_async_t *wake;
};

/* The thread signals wake whenever it finishes a command that is not watched. */
uniqd_status executor_open(struct executor *executor, struct backend *backend, unsigned stream,
                           uv_async_t *wake, uniqd_error *err);
void executor_close(struct executor *executor);

void executor_post(struct executor *executor, enum executor_command command, bool is_watched);

/* True once for each command. It acquires `finished` from the thread, so status, error and the
 * step's summary are there to read. */
bool executor_collect(struct executor *executor);
