/* Opens a task, and decides how it runs on its back end. task_steps.c takes it from there. */
#include "kernels/task.h"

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
#include "kernels/task_facts.h"
#include "kernels/text/coding.h"
#include "proto/model/overlap.h"
#include "proto/util/error.h"

enum {
    /* Steps are multiples of this many elements if they can be, so all are aligned alike. */
    STEP_MULTIPLE = 4096,
    PLAN_PASSES = 2, /* how often a plan visits each element, unless it sorts */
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

static uint64_t choose_step_length(const struct task *task) {
    const unsigned streamed = BOTH_INPUTS | (task->plan ? 0 : ROLE_BIT(OUTPUT));
    uint64_t longest = MIN(task->backend->slice_bytes / bytes_per_element(task), MAX_STEP_LENGTH);
    if (task->staged) longest = MIN(longest, staging_capacity(task, streamed, 0));
    /* With a constant multiple, most of its divisions are shifts. */
    if (longest < STEP_MULTIPLE) return even_length(task->length, longest, 64);
    return even_length(task->length, longest, STEP_MULTIPLE);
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
