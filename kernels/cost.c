#include "kernels/cost.h"

#include <math.h>

#include "kernels/cpu/cpu.h"
#include "kernels/distinct/distinct.h"
#include "kernels/distinct/firsts.h"
#include "kernels/expr/program.h"
#include "proto/util/fnv.h"

enum {
    LAUNCH_US = 10,
    FUSED_US = 15, /* a short distinct takes in its one launch */
    COPY_US = 10,

    /* Bytes a microsecond. */
    HOST_MEMORY_SPEED = 80000,
    PINNED_SPEED = 52000,
    PAGEABLE_SPEED = 7000,

    THREAD_INSTRUCTIONS_PER_US = 20000,

    MAX_REUSES = 32,
};

static const struct {
    double gpu_reads; /* a GPU takes as long as to read the arrays so many times */
    double gpu_plans; /* and waits for this many plans' worth of launches */
    double thread_ns; /* for each element, besides its predicate */
    double fork_us;   /* the least work that gets another thread */
    double transfers; /* of an input that is not accessible */
} methods[] = {
    [BY_SINGLE_PASS] = {1, 0, 0, 25, 1},  [BY_PLAN] = {2, 1, 0.5, 25, 2},
    [BY_HISTOGRAM] = {2, 3, 1.3, 150, 2}, [BY_TABLE] = {8, 4, 7, 300, 2},
    [BY_SORT] = {20, 6, 60, 1800, 3},
};

struct throughput cpu_throughput(unsigned threads) {
    return (struct throughput){MAX(threads, 1),
                               fmin(MAX(threads, 1) * THREAD_SPEED, HOST_MEMORY_SPEED)};
}

struct throughput throughput_of(const struct backend *backend) {
    if (backend->is_gpu)
        return (struct throughput){.speed = (double)backend->slice_bytes / SLICE_US};
    return cpu_throughput((unsigned)(backend->slice_bytes / SLICE_BYTES_PER_THREAD));
}

static enum method method_of(const struct task *task, bool may_sample) {
    if (job_array(task->job, ROLE_SET)) return BY_TABLE;
    if (job_is_each(task->job)) return BY_SINGLE_PASS;
    if (task->job->operation == UNIQD_OP_BINCOUNT) return BY_HISTOGRAM;
    if (array_has_text(&task->job->input)) return BY_TABLE; /* which codes it */
    if (operation_of(task->job)->may_sort) return distinct_likely_route(task, may_sample);
    return task_is_single_pass(task, NULL) ? BY_SINGLE_PASS : BY_PLAN;
}

struct work work_of(const struct task *task, bool may_sample) {
    struct work work = {.length = (double)task->length,
                        .roles = task->roles,
                        .method = method_of(task, may_sample),
                        .may_fuse = task->job->operation == UNIQD_OP_DISTINCT &&
                                    firsts_take_one_launch(task)};
    if (task->predicate.program)
        work.instructions = program_facts(task->predicate.program).instruction_count;
    const bool has_few_keys =
        (work.method == BY_HISTOGRAM || work.method == BY_TABLE) && !job_array(task->job, ROLE_SET);
    const double kept = has_few_keys ? sqrt(work.length) : work.length / 2;
    FOR_EACH_ROLE_IN (role, task->roles) {
        const uniqd_array *array = job_array(task->job, role);
        const double most = COMPACTED_ROLES >> role & 1 ? kept
                            : role == ROLE_SET          ? INFINITY
                                                        : work.length + 1;
        const double length = array->type == UNIQD_EACH ? work.length : (double)array->length;
        work.bytes[role] = fmin(length, most) * (double)operand_cost(&task->operands[role]);
        if (array_is_zip(array))
            work.bytes[role] += (double)(array_total_bytes(array) - array_bytes(array));
    }
    return work;
}

static struct cost cost_on_cpu(const struct work *work, struct throughput throughput,
                               double bytes) {
    const double element_us =
        work->instructions / THREAD_INSTRUCTIONS_PER_US + methods[work->method].thread_ns / 1000;
    const double alone_us = bytes / THREAD_SPEED + work->length * element_us;
    const double threads =
        fmin(throughput.threads, fmax(alone_us / methods[work->method].fork_us, 1));
    return (struct cost){.busy_us = fmax(alone_us / threads, bytes / throughput.speed)};
}

static struct cost cost_on_gpu(const struct work *work, struct throughput throughput,
                               double bytes) {
    const double as_bytes = fmax(bytes * methods[work->method].gpu_reads,
                                 work->length * work->instructions / GPU_INSTRUCTIONS_PER_BYTE);
    return (struct cost){LAUNCH_US + methods[work->method].gpu_plans * GPU_PLAN_US,
                         as_bytes / throughput.speed};
}

struct cost cost_of_work(const struct work *work, struct throughput throughput,
                         const enum array_access access[ROLE_COUNT]) {
    double bytes = 0, moving_us = 0;
    unsigned copies = 0;
    FOR_EACH_ROLE_IN (role, work->roles) {
        bytes += work->bytes[role];
        if (access[role] == ACCESS_DIRECT) continue;
        const double transfers = role == ROLE_INPUT ? methods[work->method].transfers : 1;
        moving_us += transfers * work->bytes[role] /
                     (access[role] == ACCESS_PINNED ? PINNED_SPEED : PAGEABLE_SPEED);
        copies++;
    }
    struct cost cost = (throughput.threads ? cost_on_cpu : cost_on_gpu)(work, throughput, bytes);
    if (work->may_fuse && !throughput.threads && !copies) cost.latency_us = LAUNCH_US + FUSED_US;
    cost.busy_us += moving_us;
    if (copies) cost.latency_us += EXECUTOR_WAKE_US + copies * COPY_US;
    return cost;
}

/* FNV-1a. A collision only misplaces a job. */
uint64_t history_key(uint64_t key, const void *bytes, size_t size) {
    return fnv1a(key ? key : FNV_START, bytes, size);
}

double history_share(struct reuse_history *history, uint64_t key, double setup_us) {
    struct reuse_entry *all = history->entries;
    for (struct reuse_entry *seen = all; seen < all + COUNT_OF(history->entries); seen++) {
        if (seen->key != key) continue;
        seen->reuses = MIN(seen->reuses + 1, MAX_REUSES);
        return ldexp(setup_us, -(int)seen->reuses);
    }
    all[history->oldest++ % COUNT_OF(history->entries)] = (struct reuse_entry){.key = key};
    return setup_us;
}
