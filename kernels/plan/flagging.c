#include "kernels/plan/flagging.h"

#include "kernels/passes/outcome.h"
#include "kernels/plan/membership.h"
#include "kernels/plan/phases.h"
#include "proto/model/overlap.h"
#include "proto/util/error.h"

enum { WORD_OF_HEADS_BYTES = 64 }; /* what finding a word's long runs costs */

struct flagging {
    struct plan plan;
    struct flags heads; /* what the predicate flags */
    struct flags kept;  /* the same, less the runs that are too short */
    uint64_t head_count, emitted;
    struct member *members;         /* for a diff of records: input's, then other's */
    struct membership membership[]; /* one, if the job has a set */
};

static struct flagging *flagging_of(const struct step_context *ctx) {
    return CONTAINER_OF(ctx->plan, struct flagging, plan);
}

static bool filters_runs(const struct task *task) { return task->job->min_length > 1; }

static uniqd_status allocate(const struct step_context *ctx) {
    struct flagging *flagging = flagging_of(ctx);
    const struct task *task = ctx->task;
    TRY(flags_allocate(ctx, task->length, &flagging->heads));
    if (filters_runs(task)) TRY(flags_allocate(ctx, task->length, &flagging->kept));
    else flagging->kept = flagging->heads;
    if (diffs_records(task->job)) TRY(upload_member_pairs(ctx, task->job, &flagging->members));
    return plan_next_phase(ctx->plan);
}

static uniqd_status flag_elements(const struct step_context *ctx) {
    struct plan *plan = ctx->plan;
    const struct task *task = ctx->task;
    if (!task->length) return plan_next_phase(plan);
    if (plan->membership) return probe_set(ctx, flagging_of(ctx)->heads);
    struct slice slice =
        task_slice(task, plan->cursor, task->sink == SINK_ERRORS ? SINK_ERRORS : SINK_FLAGS);
    slice.records = record_pairs_of(task->job, flagging_of(ctx)->members);
    slice.out = flagging_of(ctx)->heads.words + plan->cursor / 64;
    TRY(staging_slice(ctx, plan->cursor, &slice));
    struct summary summary;
    TRY(CALL_BACKEND(ctx, run, ctx->stream, &slice, &summary));
    if (slice.sink == SINK_ERRORS) {
        outcome_add_summary(&plan->total, &summary, slice.sink, plan->cursor);
        plan->total.count = 0; /* ranking counts the flags */
    }
    return plan_progress(plan, slice.length, task->length);
}

/* The first element of a row has no neighbour before it. */
static uniqd_status split_at_rows(const struct step_context *ctx) {
    const struct predicate *predicate = &ctx->task->predicate;
    if (predicate->source != SOURCE_NEIGHBOURS || ctx->plan->rows.count < 2)
        return plan_next_phase(ctx->plan);
    return flags_set_row_starts(ctx, flagging_of(ctx)->heads, !predicate->negate);
}

static uniqd_status rank_heads(const struct step_context *ctx) {
    struct flagging *flagging = flagging_of(ctx);
    if (!filters_runs(ctx->task)) return plan_next_phase(ctx->plan);
    return flags_rank(ctx, flagging->heads, &flagging->head_count);
}

static uniqd_status keep_long_runs(const struct step_context *ctx) {
    const struct flagging *flagging = flagging_of(ctx);
    if (!filters_runs(ctx->task)) return plan_next_phase(ctx->plan);
    const uint64_t words = divide_up(ctx->task->length, 64);
    const struct pass pass = {.kind = PASS_LONG_RUNS,
                              .start = ctx->plan->cursor,
                              .length = plan_chunk(ctx, words, WORD_OF_HEADS_BYTES, 0),
                              .flags = flagging->kept,
                              .heads = flagging->heads,
                              .min_length = ctx->task->job->min_length};
    TRY(plan_pass(ctx, &pass, NULL));
    return plan_progress(ctx->plan, pass.length, words);
}

static uniqd_status rank_kept(const struct step_context *ctx) {
    return flags_rank(ctx, flagging_of(ctx)->kept, &ctx->plan->total.count);
}

static uniqd_status find_first(const struct step_context *ctx) {
    struct plan *plan = ctx->plan;
    const bool wanted =
        (ctx->task->sink == SINK_FIRST || ctx->task->sink == SINK_ERRORS) && !is_enqueued(ctx);
    if (!wanted || !plan->total.count || plan->total.first != NO_HIT) return plan_next_phase(plan);
    const struct pass pass = {
        .kind = PASS_FIRST_FLAG, .length = 1, .flags = flagging_of(ctx)->kept};
    struct outcome outcome;
    TRY(plan_pass(ctx, &pass, &outcome));
    plan->total.first = outcome.first;
    return plan_next_phase(plan);
}

static uniqd_status write_row_outputs(const struct step_context *ctx) {
    return flags_write_row_outputs(ctx, flagging_of(ctx)->kept);
}

/* The outputs that still have something to receive, and the inputs that they take it from. */
static unsigned roles_to_emit(const struct step_context *ctx) {
    const uniqd_job *job = ctx->task->job;
    const uint64_t emitted = flagging_of(ctx)->emitted;
    unsigned roles = ctx->task->roles & ROLE_BIT(INVERSE);
    FOR_EACH_ROLE_IN (role, ctx->task->roles & COMPACTED_ROLES)
        if (emitted < MIN(job_array(job, role)->length, ctx->plan->total.count))
            roles |= 1U << role;
    if (roles & ROLE_BIT(OUTPUT)) roles |= ROLE_BIT(INPUT);
    if (roles & ROLE_BIT(CARRIED)) roles |= ROLE_BIT(CARRY);
    return roles;
}

/* What emitting costs for each element of input, kept or not. */
static uint64_t emit_bytes(const struct step_context *ctx, unsigned roles) {
    const double kept_share = (double)ctx->plan->total.count / (double)ctx->task->length;
    double bytes = 0.5;
    FOR_EACH_ROLE_IN (role, roles) {
        const double size = ctx->task->operands[role].size, whole_lines = (size + 64) * kept_share;
        if (COMPACTED_ROLES >> role & 1) bytes += size * kept_share;
        else bytes += role == ROLE_INVERSE ? size : MIN(size, whole_lines);
    }
    return (uint64_t)bytes;
}

/* In place, a chunk may write straight to its output only if that ends before the chunk begins.
 * Otherwise it goes through the staging buffer. Gives the outputs that must. */
static unsigned shorten_for_overlap(const struct step_context *ctx, unsigned roles,
                                    uint64_t *length) {
    const uniqd_job *job = ctx->task->job;
    if (!job_is_in_place(job)) return 0;
    const unsigned in_place = (role_is_in_place(job, ROLE_OUTPUT) ? ROLE_BIT(OUTPUT) : 0) |
                              (role_is_in_place(job, ROLE_CARRIED) ? ROLE_BIT(CARRIED) : 0);
    const uint64_t clear = (ctx->plan->cursor - flagging_of(ctx)->emitted) / 64 * 64;
    const uint64_t staged = MIN(*length, staging_capacity(ctx->task, roles, in_place));
    *length = MAX(MIN(*length, clear), staged);
    return *length <= clear ? 0 : in_place;
}

static uniqd_status emit(const struct step_context *ctx) {
    struct flagging *flagging = flagging_of(ctx);
    struct plan *plan = ctx->plan;
    const struct task *task = ctx->task;
    const unsigned roles = roles_to_emit(ctx);
    if (!roles || !task->length) return plan_next_phase(plan);

    struct pass pass = {.kind = PASS_EMIT,
                        .start = plan->cursor,
                        .length = plan_chunk(ctx, task->length, emit_bytes(ctx, roles), roles),
                        .flags = flagging->kept,
                        .heads = flagging->heads,
                        .rows = plan->rows};
    const unsigned forced = shorten_for_overlap(ctx, roles, &pass.length);
    struct reader *const readers[ROLE_COUNT] = {
        [ROLE_INPUT] = &pass.emit.input, [ROLE_CARRY] = &pass.emit.carry};
    struct writer *const writers[ROLE_COUNT] = {[ROLE_OUTPUT] = &pass.emit.output,
                                                [ROLE_CARRIED] = &pass.emit.carried,
                                                [ROLE_COUNTS] = &pass.emit.counts,
                                                [ROLE_INDICES] = &pass.emit.indices,
                                                [ROLE_INVERSE] = &pass.emit.inverse};
    FOR_EACH_ROLE_IN (role, roles) {
        if (readers[role])
            TRY(staging_reader(ctx, role, pass.start, pass.length, false, readers[role]));
        else
            TRY(staging_writer(ctx, role, role == ROLE_INVERSE ? pass.start : flagging->emitted,
                               pass.length, forced >> role & 1, writers[role]));
    }
    plan->has_written = true;
    struct outcome outcome;
    TRY(plan_pass(ctx, &pass, &outcome));
    FOR_EACH_ROLE_IN (role, COMPACTED_ROLES)
        TRY(staging_deliver(ctx, role, flagging->emitted, outcome.count));
    TRY(staging_deliver(ctx, ROLE_INVERSE, pass.start, pass.length));
    flagging->emitted += outcome.count;
    return plan_progress(plan, pass.length, task->length);
}

struct plan *flagging_plan(const struct task *task) {
    static phase *const phases[] = {
        copy_offsets,      check_offsets, copy_set,   allocate_set_table, insert_set, allocate,
        flag_elements,     split_at_rows, rank_heads, keep_long_runs,     rank_kept,  find_first,
        write_row_outputs, emit,          NULL};
    const uniqd_job *job = task->job;
    const bool has_set = job_array(job, ROLE_SET);
    struct flagging *flagging =
        calloc(1, sizeof *flagging + has_set * sizeof *flagging->membership);
    if (!flagging) return NULL;
    flagging->plan.phases = phases;
    flagging->plan.scratch_wanted = flags_bytes(task->length) * (filters_runs(task) ? 2 : 1);
    if (job_array(job, ROLE_OFFSETS))
        flagging->plan.scratch_wanted += job->offsets.length * sizeof(uint64_t);
    if (diffs_records(job))
        flagging->plan.scratch_wanted +=
            2 * sizeof(struct member) * array_members(&job->input, NULL);
    if (has_set) {
        flagging->plan.membership = flagging->membership;
        flagging->plan.scratch_wanted += membership_scratch(task);
    }
    return &flagging->plan;
}
