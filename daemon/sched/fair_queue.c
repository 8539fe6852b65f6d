#include "daemon/sched/fair_queue.h"

#include "kernels/cpu/cpu.h"

#define MAX_SMALL_STEP_BYTES (4 * MIB)

enum {
    CONTENTION_US = 2000000, /* how long after one user's step the others still make way */
    MAX_LONE_KERNELS = 2,    /* the second hides the gap between launches */
};

static enum step_class class_of(enum step_kind kind, uint64_t bytes) {
    if (kind == STEP_COMPILE) return CLASS_COMPILE;
    return bytes > MAX_SMALL_STEP_BYTES ? CLASS_BULK : CLASS_SMALL;
}

static struct share *share_of(const struct job *job) {
    return &job_user(job)->shares[job->device->slot];
}

static bool is_empty(const struct share *share) {
    for (unsigned class = 0; class < STEP_CLASSES; class ++)
        if (!TAILQ_EMPTY(&share->queues[class])) return false;
    return true;
}

static void note_user(struct device *device, uid_t uid) {
    if (device->has_had_user && device->latest_uid != uid)
        device->contended_until_us = now_us() + CONTENTION_US;
    device->has_had_user = true;
    device->latest_uid = uid;
}

void fair_queue_push(struct job *job) {
    struct device *device = job->device;
    struct share *share = share_of(job);
    note_user(device, job_user(job)->uid);
    /* A GPU's user needs cores too: one for the loop, and one for itself. */
    if (device->slot) note_user(device - device->slot, job_user(job)->uid);
    if (is_empty(share)) {
        share->served_ns = MAX(share->served_ns, device->least_served_ns);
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

static bool is_contended(const struct device *device) {
    return device->contended_until_us && now_us() < device->contended_until_us;
}

/* Such slices each fill the GPU, so they queue up there, and a small job behind them all. */
static bool runs_as_kernels(const struct job *job) {
    return step_can_launch(&(struct step){.task = &job->task, .kind = task_step_kind(&job->task)});
}

/* Of the users with a step in flight. Compiles take none of the device's time. */
static uint64_t least_served_running(const struct device *device) {
    uint64_t least = UINT64_MAX;
    for (const struct executor *executor = device->executors;
         executor < device->executors + device->executor_count; executor++)
        if (executor->job && executor->step.kind != STEP_COMPILE)
            least = MIN(least, share_of(executor->job)->served_ns);
    return least;
}

static bool may_start_bulk(const struct share *share, const struct device *device,
                           const struct job *job) {
    const bool contended = is_contended(device);
    const unsigned *running = device->running;
    if (runs_as_kernels(job) && device->bulk_kernels >= (contended ? 1 : MAX_LONE_KERNELS))
        return false;
    if (running[CLASS_BULK] + running[CLASS_COMPILE] + 1 >= MAX(device->executor_count, 2))
        return false;
    /* A newcomer gets an executor even if another user's sorts have the usual half. */
    if (!share->running[CLASS_BULK]) return true;
    return !contended && running[CLASS_BULK] < divide_up(device->executor_count, 2);
}

static bool may_start(const struct share *share, const struct device *device, enum step_class class,
                      const struct job *job) {
    if (class == CLASS_BULK) return may_start_bulk(share, device, job);
    if (class == CLASS_COMPILE)
        return !share->running[class] &&
               device->running[class] < divide_up(device->executor_count, 4);
    /* Else many jobs would get many executors' time beside a user who has one. */
    return !share->running[class] || !is_contended(device) ||
           share->served_ns <= least_served_running(device);
}

/* Small steps last: the others can fill only some of the executors, whereas these could starve
 * them. */
static struct job *next_of(const struct share *share, const struct device *device) {
    for (enum step_class class = 0; class < STEP_CLASSES; class ++) {
        struct job *job = TAILQ_FIRST(&share->queues[class]);
        if (job && may_start(share, device, class, job)) return job;
    }
    return NULL;
}

struct job *fair_queue_pop(struct device *device) {
    struct job *job = NULL;
    uint64_t least_ns = UINT64_MAX;
    const struct share *share;
    TAILQ_FOREACH (share, &device->waiting, link) {
        struct job *next = next_of(share, device);
        if (next || !TAILQ_EMPTY(&share->queues[CLASS_BULK]))
            least_ns = MIN(least_ns, share->served_ns);
        if (next && (!job || share->served_ns < share_of(job)->served_ns)) job = next;
    }
    if (!job) return NULL;
    if (share_of(job)->running[CLASS_SMALL] != device->busy_executors) /* else all are its own */
        least_ns = MIN(least_ns, least_served_running(device));
    device->least_served_ns = MAX(device->least_served_ns, least_ns);
    fair_queue_remove(job);
    return job;
}

struct executor *fair_queue_executor_for(const struct job *job) {
    const struct device *device = job->device;
    const enum step_kind kind = task_step_kind(&job->task);
    const unsigned count = device->executor_count;
    const bool is_small = class_of(kind, task_step_bytes(&job->task)) == CLASS_SMALL;
    const unsigned first = is_small ? count - 1 : kind == STEP_SLICE ? count / 4 : 0;
    unsigned executor = first;
    while (device->executors[executor].job)
        executor = (executor + (is_small ? count - 1 : 1)) % count;
    return &device->executors[executor];
}

bool fair_queue_has_to_itself(const struct job *job) {
    const struct device *device = job->device;
    return TAILQ_EMPTY(&device->waiting) && !device->running[CLASS_BULK] &&
           !device->running[CLASS_SMALL] && !is_contended(device);
}

/* Steps in flight share the device, so each pays for an equal part of the time that has passed.
 * The jobs of a shared scan split its part. */
static void charge_time(struct device *device, uint64_t now) {
    const unsigned steps = device->running[CLASS_BULK] + device->running[CLASS_SMALL];
    const uint64_t passed_ns = (now - device->charged_until_us) * 1000;
    device->charged_until_us = now;
    if (!steps || !passed_ns) return;
    const uint64_t step_ns = passed_ns / steps;
    for (struct executor *executor = device->executors;
         executor < device->executors + device->executor_count; executor++) {
        if (!executor->job || executor->step.kind == STEP_COMPILE) continue;
        const uint64_t each_ns =
            executor->member_count ? step_ns / (1 + executor->member_count) : step_ns;
        share_of(executor->job)->served_ns += each_ns;
        for (unsigned i = 0; i < executor->member_count; i++)
            share_of(executor->members[i].job)->served_ns += each_ns;
    }
}

static void count_step(struct job *job, const struct step *step, int change) {
    const enum step_class class = class_of(step->kind, step->bytes);
    share_of(job)->running[class] += (unsigned)change;
    job->device->running[class] += (unsigned)change;
    job->device->busy_executors += (unsigned)change;
    if (class == CLASS_BULK && step_can_launch(step)) job->device->bulk_kernels += (unsigned)change;
}

void fair_queue_begin(struct executor *executor, struct job *job, uint64_t now) {
    charge_time(job->device, now);
    count_step(job, &executor->step, 1);
    executor->job = job;
    if (!executor->backend->is_gpu)
        cpu_leave_cores_free(executor->backend, is_contended(job->device));
}

void fair_queue_end(struct executor *executor, uint64_t now) {
    charge_time(executor->job->device, now);
    count_step(executor->job, &executor->step, -1);
    executor->job = NULL;
}
