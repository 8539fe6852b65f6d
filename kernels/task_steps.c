/* Cuts a placed task into steps, and merges theirs into its result. */
#include <inttypes.h>

#include "kernels/backend/float_mode.h"
#include "kernels/expr/program.h"
#include "kernels/passes/outcome.h"
#include "kernels/plan/adding.h"
#include "kernels/plan/hashing.h"
#include "kernels/task.h"
#include "kernels/task_facts.h"
#include "kernels/text/coding.h"
#include "proto/model/overlap.h"
#include "proto/util/error.h"

enum {
    PLAN_READS = 4,         /* about what a plan costs */
    BYTES_PER_ARRAY = 2048, /* what each of many arrays costs besides its elements */
    MIN_INTERPRETED = 64,   /* fewer elements take the interpreter about as long */
};

static uint64_t cost_of(const struct task *task, uint64_t length, uint64_t each) {
    /* A long program over a huge broadcast would overflow. */
    const uint64_t one_read = MIN(length, MAX_ARRAY_BYTES / each) * each;
    if (!task->plan) return one_read;
    if (job_is_each(task->job)) return one_read + task->job->input.length * BYTES_PER_ARRAY;
    if (task->has_text) return PLAN_READS * (one_read + coding_bytes(task));
    const uint64_t hashed =
        task->plan->membership
            ? array_bytes(&task->job->set) + (length + task->job->set.length) * SCATTERED_BYTES
            : 0;
    return PLAN_READS * (one_read + job_row_count(task->job) * sizeof(uint64_t)) + hashed;
}

static uint64_t worst_cost_of(const struct task *task, uint64_t length) {
    const uint64_t each = bytes_per_element(task);
    if (!task->predicate.program || task->backend->is_gpu) return cost_of(task, length, each);
    return cost_of(task, MAX(length, MIN_INTERPRETED),
                   MAX(each, program_facts(task->predicate.program).cpu_worst_cost));
}

uint64_t task_bytes(const struct task *task) {
    return cost_of(task, task->length, bytes_per_element(task));
}

uint64_t task_worst_bytes(const struct task *task) { return worst_cost_of(task, task->length); }

static enum step_kind own_step_kind(const struct task *task) {
    if (lacks_kernel(task)) return STEP_COMPILE;
    return task->plan ? STEP_PLAN : STEP_SLICE;
}

static bool has_own_step(const struct task *task) {
    if (own_step_kind(task) != STEP_SLICE)
        return !task->steps_out && (!task->plan || !plan_is_done(task->plan));
    /* Compactions and rows need the count so far, and a search would have to wait for steps past
     * its hit. Those are worth it only to hide a copy. */
    const bool adds_up = task->sink == SINK_COUNT || task->sink == SINK_ERRORS;
    const bool overlaps = (adds_up && !task->job->row_length) || task->staged;
    const bool has_work =
        task->next < task->length && (task->sink != SINK_FIRST || task->total.first == NO_HIT);
    return has_work && (overlaps || !task->steps_out);
}

static bool is_delegating(const struct task *task) {
    return task->subtask && (task->subtask->steps_out || has_own_step(task->subtask));
}

/* The one whose step is next. */
static const struct task *acting(const struct task *task) {
    return is_delegating(task) ? task->subtask : task;
}

bool task_has_step(const struct task *task) { return has_own_step(acting(task)); }

enum step_kind task_step_kind(const struct task *task) { return own_step_kind(acting(task)); }

uint64_t task_step_bytes(const struct task *task) {
    task = acting(task);
    if (task->plan) return task_worst_bytes(task);
    return worst_cost_of(task, MIN(task->step_length, task->length - task->next));
}

uint64_t task_scratch_wanted(const struct task *task) {
    if (!task->plan) return 0;
    if (!is_delegating(task)) return task->plan->scratch_wanted;
    const struct plan *inner = task->subtask->plan;
    return task->plan->scratch_used + (inner ? inner->scratch_wanted : 0);
}

static void take_own_step(struct task *task, struct step *out) {
    *out = (struct step){.task = task,
                         .kind = own_step_kind(task),
                         .start = task->next,
                         .bytes = task_step_bytes(task),
                         .offset = &task->offset,
                         .quantum_us = SLICE_US,
                         .summary = {.first = NO_HIT}};
    task->steps_out++;
    task->has_begun |= out->kind != STEP_COMPILE;
    if (out->kind == STEP_PLAN) task->plan->scratch_granted = task->plan->scratch_wanted;
    if (out->kind != STEP_SLICE) return;

    const uint64_t capacity = task_writer(task, ROLE_OUTPUT).capacity;
    const uint64_t written =
        MIN(task->sink == SINK_COMPACT ? task->total.count : out->start, capacity);
    out->slice = task_slice(task, out->start, task->sink);
    out->slice.out = operand_at(&task->operands[ROLE_OUTPUT], written);
    out->slice.capacity = capacity - written;
    if (task->columns) {
        out->slice.columns = task->columns;
        out->slice.capacity = out->slice.length; /* the columns have their own */
        out->slice.aux.kept_before = task->total.count;
    } else if (task->sink == SINK_COMPACT ? task_wants_aux(task) : task->job->row_length) {
        out->slice.aux = aux_of(task);
    }
    task->next += out->slice.length;
}

void task_take_step(struct task *task, struct step *out) {
    if (is_delegating(task)) {
        task->steps_out++;
        task = task->subtask;
    }
    task->subtask = NULL;
    take_own_step(task, out);
}

static void merge_own_step(struct task *task, const struct step *step) {
    task->steps_out--;
    if (step->kind == STEP_COMPILE)
        (task->plan_lacks_kernel ? &task->plan->predicate : &task->predicate)->kernel =
            step->slice.predicate.kernel;
    task->plan_lacks_kernel =
        task->plan && predicate_lacks_kernel(&task->plan->predicate, task->backend);
    if (task->plan && step->kind == STEP_PLAN) {
        task->total = task->plan->total;
        task->plan_fraction_done = task->plan->fraction_done;
        task->subtask = task->plan->subtask ? &task->plan->subtask->task : NULL;
    }
    if (step->summary.count) task->last_kept = step->start + step->summary.last;
    outcome_add_summary(&task->total, &step->summary, step->slice.sink, step->start);
}

uint64_t task_progress(const struct task *task) {
    return task->plan ? (uint64_t)(task->plan_fraction_done * (double)task->length) : task->next;
}

void task_merge(struct task *task, const struct step *step) {
    struct task *subtask = task->subtask;
    merge_own_step(subtask ? subtask : task, step);
    if (subtask) task->steps_out--;
    if (!(subtask = task->subtask)) return;
    const double before = task->plan->subtask->fraction_before;
    const double its_own = (double)task_progress(subtask) / (double)MAX(subtask->length, 1);
    task->plan_fraction_done = before + (task->plan->fraction_done - before) * its_own;
    task->total = subtask->total;
}

/* Of a job with text, only a subtask writes an output. It may be NULL. */
static const struct task *writer_of(const struct task *task) {
    return task->has_text ? task->subtask : task;
}

bool task_must_finish(const struct task *task) {
    task = writer_of(task);
    return task && task->has_begun && job_is_in_place(task->job);
}

bool task_has_spoiled_input(const struct task *task) {
    if (!task_must_finish(task)) return false;
    const struct plan *plan = writer_of(task)->plan;
    return !plan || plan->has_written;
}

static void report_errors(const struct task *task, const struct result_form *form,
                          uniqd_result *out) {
    struct float_mode mode;
    float_mode_enter(&mode);
    outcome_report(&task->total, form, out);
    float_mode_leave(&mode);
}

uniqd_status task_result(const struct task *task, uniqd_result *out, uniqd_error *err) {
    const struct result_form form = task_result_form(task);
    *out = (uniqd_result){0};
    if (task->sink == SINK_ERRORS) report_errors(task, &form, out);
    else outcome_report(&task->total, &form, out);
    out->ran_on = task->backend->is_gpu ? UNIQD_ON_GPU : UNIQD_ON_CPU;
    out->gpu = task->backend->gpu;
    if (task->job->operation == UNIQD_OP_ADD) out->index = task->job->set.length;
    if (task->job->whole_rows) out->index = task->total.first;
    FOR_EACH_ROLE_IN (role, task->roles & job_kept_roles(task->job)) {
        const uniqd_array *array = job_array(task->job, role);
        if (out->count > array->length)
            return error_set(err, UNIQD_E_OUTPUT_FULL,
                             "the %s has room for %" PRIu64 " elements, but needs %" PRIu64,
                             role == ROLE_OUTPUT ? "output" : role_name(role), array->length,
                             out->count);
    }
    return UNIQD_OK;
}

void task_commit(struct task *task) {
    if (task->job->operation == UNIQD_OP_ADD) adding_commit(task->plan, task->set);
}

uniqd_status task_overdue(const uniqd_job *job, uniqd_error *err) {
    return error_set(err, UNIQD_E_DEADLINE, "%s did not finish within its %" PRIu64 " us",
                     operation_name(job->operation), job->timeout_us);
}
