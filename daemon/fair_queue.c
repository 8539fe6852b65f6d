#include "daemon/fair_queue.h"

#define MAX_SMALL_STEP_BYTES (4 * MIB)

static enum step_class class_of(enum step_kind kind, uint64_t bytes) {
    if (kind == STEP_COMPILE) return CLASS_COMPILE;
    return bytes > MAX_SMALL_STEP_BYTES ? CLASS_BULK : CLASS_SMALL;
}

static struct share *share_of(const struct job *job) {
    return &job->envelope->connection->user->shares[job->device->slot];
}

static bool is_empty(const struct share *share) {
    for (unsigned class = 0; class < STEP_CLASSES; class ++)
        if (!TAILQ_EMPTY(&share->queues[class])) return false;
    return true;
}

void fair_queue_push(struct job *job) {
    struct device *device = job->device;
    struct share *share = share_of(job);
    if (is_empty(share)) {
        share->served_us = MAX(share->served_us, device->served_us);
        TAILQ_INSERT_TAIL(&device->waiting, share, link);
    }
    job->queue = &share->queues[class_of(task_step_kind(&job->task), task_step_bytes(&job->task))];
    TAILQ_INSERT_TAIL(job->queue, job, in_queue);
}

void fair_queue_remove(struct job *job) {
    struct share *share = share_of(job);
    TAILQ_REMOVE(job->queue, job, in_queue);
    job->queue = NULL;
    if (is_empty(share)) TAILQ_REMOVE(&job->device->waiting, share, link);
}

static bool may_start(const struct share *share, const struct device *device,
                      enum step_class class) {
    if (class == CLASS_SMALL) return true;
    if (class == CLASS_BULK) return device->running[class] < divide_up(device->lane_count, 2);
    return !share->running[class] && device->running[class] < divide_up(device->lane_count, 4);
}

/* Small steps last: the others can fill only some of the lanes, whereas these could starve them. */
static struct job *next_of(const struct share *share, const struct device *device) {
    for (enum step_class class = 0; class < STEP_CLASSES; class ++)
        if (!TAILQ_EMPTY(&share->queues[class]) && may_start(share, device, class))
            return TAILQ_FIRST(&share->queues[class]);
    return NULL;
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

bool fair_queue_has_to_itself(const struct job *job) {
    const struct device *device = job->device;
    return TAILQ_EMPTY(&device->waiting) && !device->running[CLASS_BULK] &&
           !device->running[CLASS_SMALL];
}

void fair_queue_begin(struct job *job, const struct step *step) {
    const enum step_class class = class_of(step->kind, step->bytes);
    share_of(job)->running[class]++;
    job->device->running[class]++;
}

void fair_queue_end(struct job *job, const struct step *step, uint64_t elapsed_us) {
    const enum step_class class = class_of(step->kind, step->bytes);
    share_of(job)->running[class]--;
    job->device->running[class]--;
    /* A compile takes none of the device's time. */
    if (class != CLASS_COMPILE) share_of(job)->served_us += MAX(elapsed_us, 1);
}
