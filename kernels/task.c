#include "kernels/task.h"

#include <inttypes.h>

#include "kernels/backend/float_mode.h"
#include "kernels/distinct/bincount.h"
#include "kernels/distinct/distinct.h"
#include "kernels/expr/lower.h"
#include "kernels/expr/program.h"
#include "kernels/passes/outcome.h"
#include "kernels/plan/adding.h"
#include "kernels/plan/each.h"
#include "kernels/plan/flagging.h"
#include "kernels/plan/membership.h"
#include "kernels/plan/phases.h"
#include "kernels/text/coding.h"
#include "proto/model/overlap.h"
#include "proto/util/error.h"

enum {
    /* Steps are multiples of this many elements if they can be, so all are aligned alike. */
    STEP_MULTIPLE = 4096,
    PLAN_READS = 4,         /* about what a plan costs */
    PLAN_PASSES = 2,        /* and how often it visits each element, unless it sorts */
    BYTES_PER_ARRAY = 2048, /* what each of many arrays costs besides its elements */
    MIN_INTERPRETED = 64,   /* fewer elements take the interpreter about as long */

    BOTH_INPUTS = ROLE_BIT(INPUT) | ROLE_BIT(OTHER),
    INPUT_AND_OUTPUT = ROLE_BIT(INPUT) | ROLE_BIT(OUTPUT),
};

/* Only to tell what the job costs. Its plan lowers each kind of array for itself. */
static uniqd_status lower_costliest(const uniqd_job *job, struct predicate *out, uniqd_error *err) {
    if (!job->input.length) return UNIQD_OK;
    const uint32_t array = each_costliest(job);
    const uniqd_job one = job_for_child(job, array);
    return blame_child(lower_job(&one, operation_of(job)->source, out, err), array, err);
}

uniqd_status task_lower(const uniqd_job *job, struct predicate *out, uniqd_error *err) {
    *out = (struct predicate){0};
    if (job_is_each(job)) return lower_costliest(job, out, err);
    if (operation_of(job)->lacks_predicate || job_array(job, ROLE_SET)) return UNIQD_OK;
    TRY(lower_job(job, operation_of(job)->source, out, err));
    if (operation_of(job)->seeks_same) out->negate = !out->negate;
    return UNIQD_OK;
}

/* Any few bytes of text may compare two whole elements, at a few instructions for each number. */
bool task_lowers_quickly(const uniqd_job *job) {
    enum { TEXT_PER_COMPARISON = 4, MAX_QUICK_COMPARISONS = 128 };
    const size_t text = job->predicate.text ? strlen(job->predicate.text) : 0;
    const uniqd_array *a = &job->input, *b = job->other.type ? &job->other : a;
    if (job_is_each(job) && a->length) {
        const uint32_t array = each_costliest(job);
        a = a->children + array;
        b = b->children + array;
    }
    const size_t numbers = a->record ? array_members(a, NULL) : 1;
    const size_t others = b->record ? array_members(b, NULL) : 1;
    return operation_of(job)->lacks_predicate ||
           (1 + text / TEXT_PER_COMPARISON) * MAX(numbers, others) <= MAX_QUICK_COMPARISONS;
}

void task_init(struct task *task, const uniqd_job *job, struct backend *const gpus[ROLE_COUNT],
               struct predicate predicate) {
    *task = (struct task){
        .job = job,
        .roles = job_roles(job),
        .predicate = predicate,
        .sink = operation_of(job)->sink,
        .has_text = (job->input.children || job->other.children) && job_needs_coding(job),
        .length = job->input.length,
        .total = no_outcome(),
        .offset = {.lock = PTHREAD_MUTEX_INITIALIZER, .moved = PTHREAD_COND_INITIALIZER}};
    FOR_EACH_ROLE_IN (role, task->roles)
        task->operands[role] = operand_of(job_array(job, role), gpus[role]);
    if (job_is_each(job)) each_measure(task);
    else if (job_array(job, ROLE_OTHER))
        task->length = length_to_visit(job, &job->input, &job->other);
}

uniqd_status task_open(struct task *task, const uniqd_job *job,
                       struct backend *const gpus[ROLE_COUNT], uniqd_error *err) {
    task_init(task, job, gpus, (struct predicate){0});
    return task_lower(job, &task->predicate, err);
}

struct predicate task_take_predicate(struct task *task) {
    struct predicate predicate = task->predicate;
    predicate.kernel = NULL;
    task->predicate.program = NULL;
    return predicate;
}

static uint64_t bytes_per_element(const struct task *task) {
    return bytes_to_test(task->backend, &task->predicate, &task->operands[ROLE_INPUT],
                         &task->operands[ROLE_OTHER]);
}

static uint64_t choose_step_length(const struct task *task) {
    const unsigned streamed = BOTH_INPUTS | (task->plan ? 0 : ROLE_BIT(OUTPUT));
    uint64_t longest = MIN(task->backend->slice_bytes / bytes_per_element(task), MAX_STEP_LENGTH);
    if (task->staged) longest = MIN(longest, staging_capacity(task, streamed, 0));
    return even_length(task->length, longest, longest >= STEP_MULTIPLE ? STEP_MULTIPLE : 64);
}

/* A GPU's reduction loads each misaligned vector twice. On a long input, one more slice costs
 * less. It is long enough to hold an early hit. */
static uint64_t choose_lead_length(const struct task *task) {
    enum { VECTOR = 16, LINE = 128, LONG_BYTES = 256 * MIB, LEAD_BYTES = MIB };
    const struct operand *input = &task->operands[ROLE_INPUT];
    const uint64_t skew = (uintptr_t)input->data % LINE, size = input->size;
    if (skew % VECTOR == 0 || !task->backend->is_gpu || task->plan || task->staged ||
        task->roles & WRITTEN_ROLES || job_has_rows(task->job))
        return 0;
    if (input->stride != (int64_t)size || LINE % size || skew % size ||
        task->length * size < MIN(task->backend->slice_bytes, LONG_BYTES))
        return 0;
    const uint64_t bytes = MIN(LEAD_BYTES, task->step_length * size) / LINE * LINE;
    return bytes ? (bytes - skew) / size : 0;
}

/* For a compaction: whether it has rows, or writes more than its values. */
static bool task_wants_aux(const struct task *task) {
    return task->roles & ~INPUT_AND_OUTPUT || task->job->row_length;
}

/* Whether some array is not accessible to that back end. */
static bool task_is_staged_on(const struct task *task, const struct backend *backend) {
    FOR_EACH_ROLE_IN (role, task->roles)
        if ((task->operands[role].data || task->operands[role].is_zip) &&
            !operand_is_on(&task->operands[role], backend))
            return true;
    return false;
}

/* What divides the address of every element of these arrays, where they lie or once staged. */
static unsigned task_alignment(const struct task *task, const struct backend *backend,
                               unsigned roles) {
    uint64_t addresses = 16;
    FOR_EACH_ROLE_IN (role, roles) {
        const struct operand *operand = &task->operands[role];
        addresses |= (uint64_t)operand->stride | operand->size;
        if (operand_is_on(operand, backend)) addresses |= (uintptr_t)operand->data;
    }
    return 1U << __builtin_ctzll(addresses);
}

static bool can_write_aux(const struct task *task, const struct backend *backend) {
    const uniqd_job *job = task->job;
    const unsigned size = task->operands[ROLE_INPUT].size;
    if (task_is_staged_on(task, backend) || role_is_in_place(job, ROLE_CARRIED)) return false;
    if (size > sizeof(uint64_t) || task_alignment(task, backend, INPUT_AND_OUTPUT) != size)
        return false;
    if (!job_has_rows(job)) return true;
    const unsigned by_row = INPUT_AND_OUTPUT | ROLE_BIT(CARRY) | ROLE_BIT(CARRIED) |
                            ROLE_BIT(COUNTS) | ROLE_BIT(OUTPUT_OFFSETS);
    return task->length && !(task->roles & ~by_row);
}

static bool can_count_rows(const struct task *task, const struct backend *backend) {
    const uint64_t row_length = task->job->row_length;
    if (task->sink != SINK_COUNT || !row_length || !backend || !backend->writes_aux ||
        task_is_staged_on(task, backend))
        return false;
    return !backend->is_gpu || (task->predicate.source == SOURCE_ELEMENT &&
                                row_length * task->predicate.width >= LONG_ROW_BYTES);
}

bool task_is_single_pass(const struct task *task, const struct backend *backend) {
    const uniqd_job *job = task->job;
    if (job->min_length > 1 || job_array(job, ROLE_SET) || job_is_each(job) || task->has_text)
        return false;
    if (task->sink == SINK_ERRORS)
        return !diffs_records(job) && !job_has_rows(job) && task->roles == BOTH_INPUTS;
    if (task->sink != SINK_COMPACT) return !job_has_rows(job) || can_count_rows(task, backend);
    if (!task->predicate.program && !task_wants_aux(task)) return true;
    if (!backend || !backend->writes_aux) return false;
    if (!array_is_packed(&job->input) || task->operands[ROLE_INPUT].size > MAX_COMPACTED_BYTES)
        return false;
    return !task_wants_aux(task) || can_write_aux(task, backend);
}

typedef struct plan *planner(const struct task *task);

/* NULL if a single pass will do. */
static planner *planner_for(const struct task *task) {
    const uniqd_job *job = task->job;
    const struct operand *output = &task->operands[ROLE_OUTPUT];
    if (job_is_each(job)) return each_plan;
    if (task->has_text) return coding_plan;
    if (job->operation == UNIQD_OP_DISTINCT) return distinct_plan;
    if (job->operation == UNIQD_OP_BINCOUNT) return bincount_plan;
    if (job->operation == UNIQD_OP_ADD) return adding_plan;
    if (job->operation == UNIQD_OP_COPY)
        return array_is_packed(&job->input) && !task_has_zips(task) ? NULL : packing_plan;
    if (job_array(job, ROLE_SET) && task->sink == SINK_COUNT && !job_has_rows(job))
        return membership_plan;
    /* A record may start anywhere, but a precompiled predicate writes it as one number. */
    if (!task->predicate.program && output->gpu && (uintptr_t)output->data % output->size)
        return flagging_plan;
    /* A compaction's later slices need the count so far on the host. */
    if (task->backend->enqueues && task->sink == SINK_COMPACT &&
        choose_step_length(task) < task->length)
        return flagging_plan;
    return task_is_single_pass(task, task->backend) ? NULL : flagging_plan;
}

static struct aux_outputs aux_of(const struct task *task) {
    const struct operand *carry = &task->operands[ROLE_CARRY];
    const uint64_t row_length = task->job->row_length;
    const uint64_t first_row = row_length ? divide_up(task->next, row_length) : 0;
    return (struct aux_outputs){.carry = {carry->data, carry->stride, carry->size},
                                .carried = task_writer(task, ROLE_CARRIED),
                                .counts = task_writer(task, ROLE_COUNTS),
                                .indices = task_writer(task, ROLE_INDICES),
                                .inverse = task_writer(task, ROLE_INVERSE),
                                .offsets = task_writer(task, ROLE_OUTPUT_OFFSETS),
                                .row_counts = task_writer(task, ROLE_ROW_COUNTS),
                                .first_row = first_row,
                                .first_row_start =
                                    (uint32_t)MIN(first_row * row_length - task->next, UINT32_MAX),
                                .row_length = (uint32_t)MIN(row_length, UINT32_MAX),
                                .start = task->next,
                                .kept_before = task->total.count,
                                .last_kept = task->last_kept};
}

struct program_use task_program_use(const struct task *task) {
    if (task->plan_lacks_kernel) return task->plan->use;
    if (job_is_each(task->job))
        return each_program_use(task, each_costliest(task->job), task->predicate.program);
    struct program_use use = {task->predicate.program, task->predicate.source, .packed = true};
    for (enum role role = ROLE_INPUT; role <= ROLE_OTHER; role++)
        use.packed &= task->operands[role].stride == task->operands[role].size;
    use.compacts = task->sink == SINK_COMPACT && !planner_for(task);
    if (use.compacts) use.aux = aux_mask(&(struct slice){.aux = aux_of(task)});
    use.alignment =
        task_alignment(task, task->backend, use.compacts ? INPUT_AND_OUTPUT : BOTH_INPUTS);
    if (task->sink == SINK_ERRORS) {
        use.a_type = task->job->input.type;
        use.b_type = task->job->other.type;
    }
    return use;
}

static bool lacks_kernel(const struct task *task) {
    if (job_is_each(task->job)) return task->plan_lacks_kernel;
    return predicate_lacks_kernel(&task->predicate, task->backend) && task->length &&
           !task->has_text;
}

uniqd_status task_place(struct task *task, struct backend *backend, uniqd_error *err) {
    if (task->job->operation == UNIQD_OP_ADD && !task->set)
        return error_set(err, UNIQD_E_INVALID,
                         "add needs a set from uniqd_set_new(), not an array");
    task->backend = backend;
    if (task->columns) return UNIQD_OK; /* it has its kernel and its step length */
    task->staged = task_is_staged_on(task, backend);
    planner *make_plan = planner_for(task);
    if (make_plan) {
        task->plan = make_plan(task);
        if (!task->plan) return error_set(err, UNIQD_E_NOMEM, "no memory to plan the job");
        task->plan->total = no_outcome();
        task->plan->length = task->length;
        task->plan->passes_left = PLAN_PASSES;
    }
    task->step_length = choose_step_length(task);
    task->lead_length = choose_lead_length(task);
    if (!lacks_kernel(task)) return UNIQD_OK;
    const struct program_use use = task_program_use(task);
    const uniqd_status status =
        backend->ops->prepare(backend, &use, false, &task->predicate.kernel, err);
    return status == UNIQD_E_AGAIN ? UNIQD_OK : status;
}

static void close_alone(struct task *task) {
    plan_free(task->plan, task->backend);
    predicate_release(&task->predicate, task->backend);
    task->job = NULL;
    task->plan = NULL;
    task->subtask = NULL;
}

/* A subtask has none of its own. */
void task_close(struct task *task) {
    if (task->plan && task->plan->subtask) close_alone(&task->plan->subtask->task);
    close_alone(task);
}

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
