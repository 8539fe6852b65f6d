/* A job in the daemon, from its request to its reply.
 *
 * It is admitted with a reference to each buffer, waits for its claims on them, runs as steps, and
 * is finished by the scheduler once no step is in flight. Nothing else frees it.
 */
#pragma once

#include "daemon/connection.h"
#include "proto/frame.h"

/* What a job holds of one buffer, however many of its arrays lie in it. */
struct hold {
    struct buffer *buffer;
    struct claim claim;
};

struct job {
    uniqd_job spec; /* with every array resolved to data */
    struct job_parts *parts;
    struct task task;
    struct device *device;
    uint64_t load_us; /* its part of the device's */
    uint64_t scratch_charged;
    uv_work_t closing;

    struct envelope *envelope;
    struct envelope *cancellers; /* cancel requests, answered after the job */
    LIST_ENTRY(job) of_connection;

    struct hold holds[ROLE_COUNT];
    unsigned hold_count, claims_awaited;
    char *returned[ROLE_COUNT]; /* the outputs that go back as the reply's payload */

    uniqd_status status; /* anything but UNIQD_OK stops the job */
    uniqd_error error;

    /* The scheduler's. */
    uint64_t deadline_us;
    TAILQ_ENTRY(job) by_deadline;
    struct job_queue *queue; /* a share's, the ended one, or NULL */
    TAILQ_ENTRY(job) in_queue;
};

/* On success the job owns the envelope. A refused job has changed nothing. */
uniqd_status job_submit(struct envelope *envelope, const Uniqd__Job *message,
                        const struct frame *frame, uniqd_error *err);

/* Counts the memory that its next step wants against its device, or refuses. */
uniqd_status job_charge_scratch(struct job *job, uniqd_error *err);

/* Stops the job after the steps in flight, unless it has begun to write in place. */
void job_cancel(struct job *job, const char *why);

/* Lets go of the arrays, replies, and frees the job. */
void job_finish(struct job *job);
