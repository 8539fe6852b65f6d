/* Start-time fair queuing on one device: the next step is that of the waiting user who has had the
 * least of the device's time. */
#pragma once

#include "daemon/sched/job.h"

struct fair_queue {
    struct device *device;
    struct fair_queue *cpu;      /* whose cores a GPU's users need too */
    TAILQ_HEAD(, share) waiting; /* the users with a step ready */
    unsigned running[STEP_CLASSES], bulk_kernels;
    struct gate gate;         /* what a GPU holds back for the sake of other programs */
    uint64_t least_served_ns; /* the virtual time; an idle user banks no credit below it */
    uint64_t charged_until_us, contended_until_us;
    uid_t latest_uid; /* -1 at first */
};

void fair_queue_init(struct fair_queue *queue, struct device *device, struct fair_queue *cpu);

/* Puts a job that has a step ready at the back of its user's queue. */
void fair_queue_push(struct fair_queue *queue, struct job *job);
void fair_queue_remove(struct fair_queue *queue, struct job *job);
/* Takes the next job that a free executor could serve, or gives NULL. */
struct job *fair_queue_pop(struct fair_queue *queue);

/* What a step of the job asks of its GPU. */
struct card_use fair_queue_use_of(const struct job *job, const struct step *step);

/* After a pop: whether no other job waits for the device or runs there. */
bool fair_queue_is_uncontended(const struct fair_queue *queue);
/* A free executor for it. Sorts get the lowest-priority streams, and small steps the highest. */
struct executor *fair_queue_executor_for(const struct job *job);

/* Around the executor's step. These take and free the executor, and charge each user's time. */
void fair_queue_begin(struct fair_queue *queue, struct executor *executor, struct job *job,
                      uint64_t now);
void fair_queue_end(struct fair_queue *queue, struct executor *executor, uint64_t now);
