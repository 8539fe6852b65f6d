#include "kernels/task.h"

#include <inttypes.h>

#include "kernels/lower.h"
#include "kernels/step.h"
#include "proto/base.h"
#include "proto/error.h"
#include "proto/names.h"

/* Steps are whole multiples of this many elements, so that each is aligned as the first is. */
enum { STEP_QUANTUM = 4096 };

static const struct {
    enum source source;
    enum sink sink;
} recipes[] = {
    [UNIQD_OP_COUNT] = {SOURCE_ELEMENT, SINK_COUNT},
    [UNIQD_OP_FIND] = {SOURCE_ELEMENT, SINK_FIRST},
    [UNIQD_OP_EQUAL] = {SOURCE_PAIR, SINK_FIRST},
    [UNIQD_OP_MISMATCH] = {SOURCE_PAIR, SINK_FIRST},
    [UNIQD_OP_UNIQUE] = {SOURCE_NEIGHBOURS, SINK_GATHER},
    [UNIQD_OP_UNIQUE_COUNT] = {SOURCE_NEIGHBOURS, SINK_COUNT},
    [UNIQD_OP_ADJACENT_FIND] = {SOURCE_NEIGHBOURS, SINK_FIRST},
    [UNIQD_OP_COPY] = {SOURCE_ELEMENT, SINK_COUNT}, /* steps in any order; see step_run() */
};

static struct test test_of(const uniqd_job *job) {
    const enum source source = recipes[job->operation].source;
    if (source == SOURCE_ELEMENT)
        return lower_predicate(job->input.type, job->predicate, job->equality);
    struct test test = lower_difference(source, job->input.type, job->equality);
    test.negate = job->operation == UNIQD_OP_ADJACENT_FIND;
    return test;
}

static uint64_t common_length(const uniqd_job *job) {
    const uniqd_array *other = job_array(job, ROLE_OTHER);
    return other ? MIN(job->input.length, other->length) : job->input.length;
}

static uint64_t bytes_per_element(const struct task *task) {
    return (uint64_t)task->test.width * (task->test.source == SOURCE_PAIR ? 2 : 1);
}

/* Even steps, so that no launch is spent on a sliver at the end. */
static uint64_t choose_step_length(const struct task *task) {
    uint64_t bytes = task->backend->slice_bytes;
    if (task->staged) bytes = MIN(bytes, STAGE_BYTES);
    const uint64_t longest = MAX(bytes / bytes_per_element(task) / STEP_QUANTUM, 1) * STEP_QUANTUM;
    const uint64_t steps = MAX(divide_up(task->length, longest), 1);
    return round_up(divide_up(task->length, steps), STEP_QUANTUM);
}

void task_init(struct task *task, const uniqd_job *job, struct backend *const gpus[ROLE_COUNT],
               struct backend *backend) {
    *task = (struct task){.job = job,
                          .backend = backend,
                          .test = test_of(job),
                          .sink = recipes[job->operation].sink,
                          .length = common_length(job),
                          .total = {.first = NO_HIT}};
    FOR_EACH_ROLE (role) {
        const uniqd_array *array = job_array(job, role);
        if (!array || !array->data) continue;
        task->operands[role] = (struct operand){gpus[role], (char *)array->data + array->offset};
        task->staged |= !operand_is_on(&task->operands[role], backend);
    }
    if (job->operation == UNIQD_OP_EQUAL && job->input.length != job->other.length)
        task->length = 0;
    task->step_length = choose_step_length(task);
}

static bool has_work_left(const struct task *task) {
    return task->next < task->length && task->total.first == NO_HIT;
}

bool task_has_step(const struct task *task) {
    /* A gather needs the count so far. A search would have to wait for steps past its hit, which
     * pays only where they are short and hide a copy. */
    const bool overlaps = task->sink == SINK_COUNT || (task->sink == SINK_FIRST && task->staged);
    return has_work_left(task) && (overlaps || !task->steps_out);
}

static uint64_t next_step_length(const struct task *task) {
    return MIN(task->step_length, task->length - task->next);
}

uint64_t task_step_bytes(const struct task *task) {
    return next_step_length(task) * bytes_per_element(task);
}

static char *element_at(const struct task *task, enum role role, uint64_t index) {
    char *data = task->operands[role].data;
    return data ? data + index * task->test.width : NULL;
}

void task_take_step(struct task *task, struct step *out) {
    const uint64_t start = task->next;
    const uint64_t room = task->job->output.length;
    const uint64_t written = task->sink == SINK_GATHER ? MIN(task->total.count, room) : start;
    /* In place, a[-1] needs no saving: earlier steps write that far only if they dropped nothing,
     * and then they write the same bits. */
    *out = (struct step){.task = task,
                         .start = start,
                         .bytes = task_step_bytes(task),
                         .slice = {.test = task->test,
                                   .sink = task->sink,
                                   .length = next_step_length(task),
                                   .a = element_at(task, ROLE_INPUT, start),
                                   .b = element_at(task, ROLE_OTHER, start),
                                   .has_previous = start && task->test.source == SOURCE_NEIGHBOURS,
                                   .out = element_at(task, ROLE_OUTPUT, written),
                                   .capacity = room - MIN(written, room)},
                         .summary = {.first = NO_HIT}};
    task->next += out->slice.length;
    task->steps_out++;
}

void task_merge(struct task *task, const struct step *step) {
    task->steps_out--;
    task->total.count += step->summary.count;
    if (step->summary.first != NO_HIT)
        task->total.first = MIN(task->total.first, step->start + step->summary.first);
}

bool task_must_finish(const struct task *task) { return task->next && job_is_in_place(task->job); }

static void describe_search(const struct task *task, uniqd_result *out) {
    const uniqd_job *job = task->job;
    out->found = task->total.first != NO_HIT;
    out->index = out->found ? task->total.first : common_length(job);
    if (job->operation == UNIQD_OP_ADJACENT_FIND && out->found) out->index--;
    if (task->test.source == SOURCE_PAIR) {
        out->found |= job->input.length != job->other.length;
        out->equal = !out->found;
    }
    /* equal may answer from the lengths alone, so it has no index to give. */
    if (job->operation == UNIQD_OP_EQUAL) *out = (uniqd_result){.equal = out->equal};
}

uniqd_status task_result(const struct task *task, uniqd_result *out, uniqd_error *err) {
    *out = (uniqd_result){.count = task->total.count};
    if (task->sink == SINK_FIRST) describe_search(task, out);
    out->ran_on = task->backend->is_gpu ? UNIQD_ON_GPU : UNIQD_ON_CPU;
    out->gpu = task->backend->gpu;
    if (task->sink == SINK_GATHER && out->count > task->job->output.length)
        return error_set(err, UNIQD_E_OUTPUT_FULL,
                         "the output has room for %" PRIu64 " elements, but needs %" PRIu64,
                         task->job->output.length, out->count);
    return UNIQD_OK;
}

uniqd_status task_overdue(const uniqd_job *job, uniqd_error *err) {
    return error_set(err, UNIQD_E_DEADLINE, "%s did not finish within its %" PRIu64 " us",
                     operation_name(job->operation), job->timeout_us);
}

uniqd_status task_run_on_host(const uniqd_job *job, struct backend *cpu, uniqd_result *out,
                              uniqd_error *err) {
    const uint64_t deadline = deadline_after(job->timeout_us);
    struct task task;
    task_init(&task, job, (struct backend *[ROLE_COUNT]){0}, cpu);
    while (task_has_step(&task)) {
        if (deadline != NO_DEADLINE && now_us() >= deadline && !task_must_finish(&task))
            return task_overdue(job, err);
        struct step step;
        task_take_step(&task, &step);
        TRY(step_run(&step, 0, NULL, err));
        task_merge(&task, &step);
    }
    return task_result(&task, out, err);
}
