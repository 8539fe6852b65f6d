/* The plan for any test with any outputs: mark the elements, rank the marks, and answer from them.
 */
#include <stdlib.h>

#include "kernels/passes/outcome.h"
#include "kernels/plan/plan.h"
#include "proto/util/error.h"

enum {
    GATHERED_ROLES = ROLE_BIT(OUTPUT) | ROLE_BIT(CARRIED) | ROLE_BIT(COUNTS) | ROLE_BIT(INDICES),
    WORD_OF_HEADS_BYTES = 64, /* what finding a word's long runs costs */
};

struct marking {
    struct plan plan;
    struct flags heads; /* what the test marks */
    struct flags kept;  /* the same, less the runs that are too short */
    uint64_t head_count, emitted;
    struct member *members; /* for a diff of records: input's, then other's */
    unsigned member_count;
};

static struct marking *marking_of(const struct quantum *quantum) {
    return CONTAINER_OF(quantum->plan, struct marking, plan);
}

static bool filters_runs(const struct task *task) { return task->job->min_length > 1; }

static uniqd_status upload_members(const struct quantum *quantum) {
    struct marking *marking = marking_of(quantum);
    struct backend *backend = quantum->task->backend;
    struct member members[2 * UNIQD_MAX_RECORD_BYTES];
    const unsigned count = marking->member_count =
        array_members(&quantum->task->job->input, members);
    array_members(&quantum->task->job->other, members + count);
    const uint64_t bytes = 2 * sizeof *members * count;
    TRY(plan_scratch(quantum, bytes, false, &marking->members));
    return backend->ops->copy(backend, marking->members, members, bytes, quantum->err);
}

static uniqd_status allocate(const struct quantum *quantum) {
    struct marking *marking = marking_of(quantum);
    const struct task *task = quantum->task;
    TRY(marks_allocate(quantum, task->length, &marking->heads));
    if (filters_runs(task)) TRY(marks_allocate(quantum, task->length, &marking->kept));
    else marking->kept = marking->heads;
    return plan_next_phase(quantum->plan);
}

/* While the slice's elements are still staged. */
static uniqd_status weigh_records(const struct quantum *quantum, const struct slice *slice) {
    struct marking *marking = marking_of(quantum);
    if (!marking->members) TRY(upload_members(quantum));
    const struct pass pass = {.kind = PASS_ERRORS,
                              .start = quantum->plan->cursor,
                              .length = slice->length,
                              .flags = marking->heads,
                              .errors = {.a = {.data = slice->a, .stride = slice->a_stride},
                                         .b = {.data = slice->b, .stride = slice->b_stride},
                                         .a_members = marking->members,
                                         .b_members = marking->members + marking->member_count,
                                         .member_count = marking->member_count}};
    struct outcome outcome;
    TRY(plan_pass(quantum, &pass, &outcome));
    outcome_merge(&quantum->plan->total, &outcome);
    return UNIQD_OK;
}

static uniqd_status mark(const struct quantum *quantum) {
    struct plan *plan = quantum->plan;
    const struct task *task = quantum->task;
    if (!task->length) return plan_next_phase(plan);
    struct slice slice =
        task_slice(task, plan->cursor, task_reduces_errors(task) ? SINK_ERRORS : SINK_FLAGS);
    slice.out = marking_of(quantum)->heads.words + plan->cursor / 64;
    TRY(stage_slice(quantum->staging, task, plan->cursor, &slice, quantum->err));
    struct summary summary;
    TRY(task->backend->ops->run(task->backend, quantum->stream, &slice, &summary, quantum->err));
    if (slice.sink == SINK_ERRORS) {
        outcome_add_summary(&plan->total, &summary, slice.sink, plan->cursor);
        plan->total.count = 0; /* ranking counts the marks */
    } else if (summary.count && task->sink == SINK_ERRORS) {
        TRY(weigh_records(quantum, &slice));
    }
    return plan_progress(plan, slice.length, task->length);
}

/* The first element of a row has no neighbour before it. */
static uniqd_status part_rows(const struct quantum *quantum) {
    const struct predicate *predicate = &quantum->task->predicate;
    if (predicate->source != SOURCE_NEIGHBOURS || quantum->plan->rows.count < 2)
        return plan_next_phase(quantum->plan);
    return marks_set_row_starts(quantum, marking_of(quantum)->heads, !predicate->negate);
}

static uniqd_status rank_heads(const struct quantum *quantum) {
    struct marking *marking = marking_of(quantum);
    if (!filters_runs(quantum->task)) return plan_next_phase(quantum->plan);
    return marks_rank(quantum, marking->heads, &marking->head_count);
}

static uniqd_status keep_long_runs(const struct quantum *quantum) {
    const struct marking *marking = marking_of(quantum);
    if (!filters_runs(quantum->task)) return plan_next_phase(quantum->plan);
    const uint64_t words = divide_up(quantum->task->length, 64);
    const struct pass pass = {.kind = PASS_LONG_RUNS,
                              .start = quantum->plan->cursor,
                              .length = plan_piece(quantum, words, WORD_OF_HEADS_BYTES, 0),
                              .flags = marking->kept,
                              .heads = marking->heads,
                              .min_length = quantum->task->job->min_length};
    TRY(plan_pass(quantum, &pass, NULL));
    return plan_progress(quantum->plan, pass.length, words);
}

static uniqd_status rank_kept(const struct quantum *quantum) {
    return marks_rank(quantum, marking_of(quantum)->kept, &quantum->plan->total.count);
}

static uniqd_status find_first(const struct quantum *quantum) {
    struct plan *plan = quantum->plan;
    const bool wanted = quantum->task->sink == SINK_FIRST || quantum->task->sink == SINK_ERRORS;
    if (!wanted || !plan->total.count || plan->total.first != NO_HIT) return plan_next_phase(plan);
    const struct pass pass = {
        .kind = PASS_FIRST_FLAG, .length = 1, .flags = marking_of(quantum)->kept};
    struct outcome outcome;
    TRY(plan_pass(quantum, &pass, &outcome));
    plan->total.first = outcome.first;
    return plan_next_phase(plan);
}

static uniqd_status answer_rows(const struct quantum *quantum) {
    return marks_answer_rows(quantum, marking_of(quantum)->kept);
}

/* The outputs that still have something to receive, and the inputs that they take it from. */
static unsigned roles_to_emit(const struct quantum *quantum) {
    const uniqd_job *job = quantum->task->job;
    const uint64_t emitted = marking_of(quantum)->emitted;
    unsigned roles = job_roles(job) & ROLE_BIT(INVERSE);
    FOR_EACH_ROLE (role)
        if (GATHERED_ROLES >> role & 1 && job_array(job, role) &&
            emitted < MIN(job_array(job, role)->length, quantum->plan->total.count))
            roles |= 1U << role;
    if (roles & ROLE_BIT(OUTPUT)) roles |= ROLE_BIT(INPUT);
    if (roles & ROLE_BIT(CARRIED)) roles |= ROLE_BIT(CARRY);
    return roles;
}

/* What emitting costs for each element of input, kept or not. */
static uint64_t emit_bytes(const struct quantum *quantum, unsigned roles) {
    const double kept_share = (double)quantum->plan->total.count / (double)quantum->task->length;
    double bytes = 0.5;
    FOR_EACH_ROLE (role) {
        if (!(roles >> role & 1)) continue;
        const double size = quantum->task->operands[role].size,
                     whole_lines = (size + 64) * kept_share;
        if (GATHERED_ROLES >> role & 1) bytes += size * kept_share;
        else bytes += role == ROLE_INVERSE ? size : MIN(size, whole_lines);
    }
    return (uint64_t)bytes;
}

/* In place, a piece may write straight to its output only if that ends before the piece begins.
 * Otherwise it goes through the stage. Gives the outputs that must. */
static unsigned shorten_for_overlap(const struct quantum *quantum, unsigned roles,
                                    uint64_t *length) {
    const uniqd_job *job = quantum->task->job;
    if (!job_is_in_place(job)) return 0;
    const unsigned in_place = (role_is_in_place(job, ROLE_OUTPUT) ? ROLE_BIT(OUTPUT) : 0) |
                              (role_is_in_place(job, ROLE_CARRIED) ? ROLE_BIT(CARRIED) : 0);
    const uint64_t clear = (quantum->plan->cursor - marking_of(quantum)->emitted) / 64 * 64;
    const uint64_t staged = MIN(*length, stage_capacity(quantum->task, roles, in_place));
    *length = MAX(MIN(*length, clear), staged);
    return *length <= clear ? 0 : in_place;
}

static uniqd_status emit(const struct quantum *quantum) {
    struct marking *marking = marking_of(quantum);
    struct plan *plan = quantum->plan;
    const struct task *task = quantum->task;
    const unsigned roles = roles_to_emit(quantum);
    if (!roles || !task->length) return plan_next_phase(plan);

    struct pass pass = {.kind = PASS_EMIT,
                        .start = plan->cursor,
                        .length =
                            plan_piece(quantum, task->length, emit_bytes(quantum, roles), roles),
                        .flags = marking->kept,
                        .heads = marking->heads,
                        .rows = plan->rows};
    const unsigned forced = shorten_for_overlap(quantum, roles, &pass.length);
    struct reader *const readers[ROLE_COUNT] = {
        [ROLE_INPUT] = &pass.emit.input, [ROLE_CARRY] = &pass.emit.carry};
    struct writer *const writers[ROLE_COUNT] = {[ROLE_OUTPUT] = &pass.emit.output,
                                                [ROLE_CARRIED] = &pass.emit.carried,
                                                [ROLE_COUNTS] = &pass.emit.counts,
                                                [ROLE_INDICES] = &pass.emit.indices,
                                                [ROLE_INVERSE] = &pass.emit.inverse};
    FOR_EACH_ROLE (role) {
        if (!(roles >> role & 1)) continue;
        if (readers[role])
            TRY(stage_reader(quantum->staging, task, role, pass.start, pass.length, false,
                             readers[role], quantum->err));
        else
            TRY(stage_writer(quantum->staging, task, role,
                             role == ROLE_INVERSE ? pass.start : marking->emitted, pass.length,
                             forced >> role & 1, writers[role], quantum->err));
    }
    plan->has_written = true;
    struct outcome outcome;
    TRY(plan_pass(quantum, &pass, &outcome));
    FOR_EACH_ROLE (role)
        if (GATHERED_ROLES >> role & 1)
            TRY(stage_deliver(quantum->staging, task, role, marking->emitted, outcome.count,
                              quantum->err));
    TRY(stage_deliver(quantum->staging, task, ROLE_INVERSE, pass.start, pass.length, quantum->err));
    marking->emitted += outcome.count;
    return plan_progress(plan, pass.length, task->length);
}

struct plan *marking_plan(const struct task *task) {
    static phase *const phases[] = {copy_offsets, check_offsets, allocate,       mark,
                                    part_rows,    rank_heads,    keep_long_runs, rank_kept,
                                    find_first,   answer_rows,   emit,           NULL};
    struct marking *marking = calloc(1, sizeof *marking);
    if (!marking) return NULL;
    const uniqd_job *job = task->job;
    marking->plan.phases = phases;
    marking->plan.scratch_wanted = marks_bytes(task->length) * (filters_runs(task) ? 2 : 1);
    if (job_array(job, ROLE_OFFSETS))
        marking->plan.scratch_wanted += job->offsets.length * sizeof(uint64_t);
    if (task->sink == SINK_ERRORS && !task_reduces_errors(task))
        marking->plan.scratch_wanted +=
            2 * sizeof(struct member) * array_members(&job->input, NULL);
    return &marking->plan;
}
