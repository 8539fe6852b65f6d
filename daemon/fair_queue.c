#include "daemon/fair_queue.h"

#define MAX_SMALL_STEP_BYTES (4 * MIB)

enum step_size step_size_of(uint64_t bytes) {
    return bytes > MAX_SMALL_STEP_BYTES ? STEP_BULK : STEP_SMALL;
}

static struct share *share_of(const struct job *job) {
    return &job->envelope->connection->user->shares[job->device->slot];
}

static bool is_empty(const struct share *share) {
    return TAILQ_EMPTY(&share->queues[STEP_SMALL]) && TAILQ_EMPTY(&share->queues[STEP_BULK]);
}

void fair_queue_push(struct job *job) {
    struct device *device = job->device;
    struct share *share = share_of(job);
    if (is_empty(share)) {
        share->served_us = MAX(share->served_us, device->served_us);
        TAILQ_INSERT_TAIL(&device->waiting, share, link);
    }
    job->queue = &share->queues[step_size_of(task_step_bytes(&job->task))];
    TAILQ_INSERT_TAIL(job->queue, job, in_queue);
}

void fair_queue_remove(struct job *job) {
    struct share *share = share_of(job);
    TAILQ_REMOVE(job->queue, job, in_queue);
    job->queue = NULL;
    if (is_empty(share)) TAILQ_REMOVE(&job->device->waiting, share, link);
}

/* Bulk first: it can fill only half of the lanes, whereas small steps could starve it. */
static struct job *next_of(const struct share *share, const struct device *device) {
    const bool bulk_fits = device->bulk_lanes < divide_up(device->lane_count, 2);
    struct job *bulk = bulk_fits ? TAILQ_FIRST(&share->queues[STEP_BULK]) : NULL;
    return bulk ? bulk : TAILQ_FIRST(&share->queues[STEP_SMALL]);
}

struct job *fair_queue_pop(struct device *device) {
    struct share *share, *least = NULL;
    TAILQ_FOREACH (share, &device->waiting, link)
        if (next_of(share, device) && (!least || share->served_us < least->served_us))
            least = share;
    if (!least) return NULL;
    device->served_us = MAX(device->served_us, least->served_us);
    struct job *job = next_of(least, device);
    fair_queue_remove(job);
    return job;
}

void fair_queue_charge(struct job *job, uint64_t elapsed_us) {
    share_of(job)->served_us += MAX(elapsed_us, 1);
}
