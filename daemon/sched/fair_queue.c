#include "daemon/sched/fair_queue.h"

#include "kernels/cpu/cpu.h"

#define MAX_SMALL_STEP_BYTES (4 * MIB)

enum {
    CONTENTION_US = 2000000, /* how long a device counts as contended after a change of user */
    MAX_LONE_KERNELS = 2,    /* the second hides the gap between launches */
};

static enum step_class class_of(enum step_kind kind, uint64_t bytes) {
    if (kind == STEP_COMPILE) return CLASS_COMPILE;
    return bytes > MAX_SMALL_STEP_BYTES ? CLASS_BULK : CLASS_SMALL;
}

void fair_queue_init(struct fair_queue *queue, struct device *device, struct fair_queue *cpu) {
    *queue = (struct fair_queue){.device = device, .cpu = cpu, .latest_uid = (uid_t)-1};
    TAILQ_INIT(&queue->waiting);
}

static struct share *share_of(const struct job *job) {
    return &job->user->shares[job->device->slot];
}

static bool is_empty(const struct share *share) {
    for (unsigned class = 0; class < STEP_CLASSES; class ++)
        if (!TAILQ_EMPTY(&share->queues[class])) return false;
    return true;
}

static void note_user(struct fair_queue *queue, uid_t uid) {
    if (queue->latest_uid != (uid_t)-1 && queue->latest_uid != uid)
        queue->contended_until_us = now_us() + CONTENTION_US;
    queue->latest_uid = uid;
}

void fair_queue_push(struct fair_queue *queue, struct job *job) {
    struct share *share = share_of(job);
    note_user(queue, job->user->uid);
    /* A GPU's user needs cores too: one for the loop, and one for itself. */
    if (queue != queue->cpu) note_user(queue->cpu, job->user->uid);
    if (is_empty(share)) {
        share->served_ns = MAX(share->served_ns, queue->least_served_ns);
        TAILQ_INSERT_TAIL(&queue->waiting, share, link);
    }
    job->queue = &share->queues[class_of(task_step_kind(&job->task), task_step_bytes(&job->task))];
    TAILQ_INSERT_TAIL(job->queue, job, in_queue);
}

void fair_queue_remove(struct fair_queue *queue, struct job *job) {
    struct share *share = share_of(job);
    TAILQ_REMOVE(job->queue, job, in_queue);
    job->queue = NULL;
    if (is_empty(share)) TAILQ_REMOVE(&queue->waiting, share, link);
}

static bool is_contended(const struct fair_queue *queue) {
    return queue->contended_until_us && now_us() < queue->contended_until_us;
}

/* Such slices each fill the GPU, so they queue up there, and a small job behind them all. */
static bool runs_as_kernels(const struct job *job) {
    return step_can_launch(&(struct step){.task = &job->task, .kind = task_step_kind(&job->task)});
}

/* Of the users with a step in flight. Compiles take none of the device's time. */
static uint64_t least_served_running(const struct device *device) {
    uint64_t least = UINT64_MAX;
    FOR_EACH_EXECUTOR (executor, device)
        if (executor->job && executor->step.kind != STEP_COMPILE)
            least = MIN(least, share_of(executor->job)->served_ns);
    return least;
}

static bool may_start_bulk(const struct share *share, const struct fair_queue *queue,
                           const struct job *job) {
    const bool contended = is_contended(queue);
    const unsigned *running = queue->running;
    if (runs_as_kernels(job) && queue->bulk_kernels >= (contended ? 1 : MAX_LONE_KERNELS))
        return false;
    if (running[CLASS_BULK] + running[CLASS_COMPILE] + 1 >= MAX(queue->device->executor_count, 2))
        return false;
    /* A newcomer gets an executor even if another user's sorts have the usual half. */
    if (!share->running[CLASS_BULK]) return true;
    return !contended && running[CLASS_BULK] < divide_up(queue->device->executor_count, 2);
}

/* A copy to or from the host takes only a copy engine. */
static bool has_kernels(const struct job *job, enum step_kind kind) {
    const struct operand *operands = job->task.operands;
    if (kind == STEP_SLICE && job->spec.operation == UNIQD_OP_COPY)
        return operands[ROLE_INPUT].gpu && operands[ROLE_OUTPUT].gpu;
    return kind != STEP_COMPILE;
}

struct card_use fair_queue_use_of(const struct job *job, const struct step *step) {
    enum { LAUNCH_BOUND_US = 20 };
    /* A compaction may write as much as it reads. */
    const double bound_us =
        LAUNCH_BOUND_US + 2 * (double)step->bytes / job->device->throughput.speed;
    const bool is_one_pass =
        step_can_launch(step) || (step->kind == STEP_SLICE && job->spec.operation == UNIQD_OP_COPY);
    return (struct card_use){has_kernels(job, step->kind),
                             class_of(step->kind, step->bytes) == CLASS_BULK,
                             is_one_pass ? (uint64_t)bound_us : 0};
}

static bool may_start(const struct share *share, const struct fair_queue *queue,
                      enum step_class class, const struct job *job) {
    if ((class == CLASS_BULK ? queue->gate.holds_bulk : queue->gate.holds_small) &&
        has_kernels(job, task_step_kind(&job->task)))
        return false;
    if (class == CLASS_BULK) return may_start_bulk(share, queue, job);
    if (class == CLASS_COMPILE)
        return !share->running[class] &&
               queue->running[class] < divide_up(queue->device->executor_count, 4);
    /* Else many jobs would get many executors' time beside a user who has one. */
    return !share->running[class] || !is_contended(queue) ||
           share->served_ns <= least_served_running(queue->device);
}

/* Small steps last: only they may fill every executor, and so could starve the others. */
static struct job *next_of(const struct share *share, const struct fair_queue *queue) {
    for (enum step_class class = 0; class < STEP_CLASSES; class ++) {
        struct job *job = TAILQ_FIRST(&share->queues[class]);
        if (job && may_start(share, queue, class, job)) return job;
    }
    return NULL;
}

struct job *fair_queue_pop(struct fair_queue *queue) {
    struct job *job = NULL;
    uint64_t least_ns = UINT64_MAX;
    const struct share *share;
    TAILQ_FOREACH (share, &queue->waiting, link) {
        struct job *next = next_of(share, queue);
        if (next || !TAILQ_EMPTY(&share->queues[CLASS_BULK]))
            least_ns = MIN(least_ns, share->served_ns);
        if (next && (!job || share->served_ns < share_of(job)->served_ns)) job = next;
    }
    if (!job) return NULL;
    const bool runs_all = share_of(job)->running[CLASS_SMALL] == queue->device->busy_executors;
    if (!runs_all) least_ns = MIN(least_ns, least_served_running(queue->device));
    queue->least_served_ns = MAX(queue->least_served_ns, least_ns);
    fair_queue_remove(queue, job);
    return job;
}

struct executor *fair_queue_executor_for(const struct job *job) {
    const struct device *device = job->device;
    const enum step_kind kind = task_step_kind(&job->task);
    const unsigned count = device->executor_count;
    const bool is_small = class_of(kind, task_step_bytes(&job->task)) == CLASS_SMALL;
    const unsigned first = is_small ? count - 1 : kind == STEP_SLICE ? count / 4 : 0;
    unsigned stream = first;
    while (device->executors[stream].job) stream = (stream + (is_small ? count - 1 : 1)) % count;
    return &device->executors[stream];
}

bool fair_queue_is_uncontended(const struct fair_queue *queue) {
    return TAILQ_EMPTY(&queue->waiting) && !queue->running[CLASS_BULK] &&
           !queue->running[CLASS_SMALL] && !is_contended(queue);
}

/* Steps in flight share the device, so each pays for an equal part of the time that has passed.
 * The jobs of a shared scan split its part. */
static void charge_time(struct fair_queue *queue, uint64_t now) {
    const unsigned steps = queue->running[CLASS_BULK] + queue->running[CLASS_SMALL];
    const uint64_t passed_ns = (now - queue->charged_until_us) * 1000;
    queue->charged_until_us = now;
    if (!steps || !passed_ns) return;
    const uint64_t step_ns = passed_ns / steps;
    FOR_EACH_EXECUTOR (executor, queue->device) {
        if (!executor->job || executor->step.kind == STEP_COMPILE) continue;
        const uint64_t each_ns =
            executor->member_count ? step_ns / (1 + executor->member_count) : step_ns;
        share_of(executor->job)->served_ns += each_ns;
        for (unsigned i = 0; i < executor->member_count; i++)
            share_of(executor->members[i].job)->served_ns += each_ns;
    }
}

static void count_step(struct fair_queue *queue, struct job *job, const struct step *step,
                       int change) {
    const enum step_class class = class_of(step->kind, step->bytes);
    share_of(job)->running[class] += (unsigned)change;
    queue->running[class] += (unsigned)change;
    job->device->busy_executors += (unsigned)change;
    if (class == CLASS_BULK && step_can_launch(step)) queue->bulk_kernels += (unsigned)change;
}

void fair_queue_begin(struct fair_queue *queue, struct executor *executor, struct job *job,
                      uint64_t now) {
    charge_time(queue, now);
    count_step(queue, job, &executor->step, 1);
    executor->job = job;
    if (!executor->backend->is_gpu) cpu_leave_cores_free(executor->backend, is_contended(queue));
}

void fair_queue_end(struct fair_queue *queue, struct executor *executor, uint64_t now) {
    charge_time(queue, now);
    count_step(queue, executor->job, &executor->step, -1);
    executor->job = NULL;
}
