#include "kernels/distinct/whole_rows.h"

#include "kernels/passes/hash_rows.h"

void describe_rows(const struct step_context *ctx, struct key_source *keys) {
    const uniqd_job *job = ctx->task->job;
    keys->length = job_row_count(job);
    keys->rows = (struct rows){keys->length, job->row_length, ctx->plan->rows.starts};
    keys->mean_length = MAX(ctx->task->length / MAX(keys->length, 1), 1);
}

uniqd_status sum_row_lengths(const struct step_context *ctx) {
    if (!has_ragged_keys(ctx)) return plan_next_phase(ctx->plan);
    return run_hash_phase(ctx, &distinct_of(ctx)->hashing, HASH_SUM_LENGTHS, ctx->plan->total.count,
                          SCATTERED_BYTES);
}

/* If the job is enqueued, the length is the most that it can be. */
uniqd_status measure_kept_rows(const struct step_context *ctx) {
    struct plan *plan = ctx->plan;
    if (!ctx->task->job->whole_rows) return plan_next_phase(plan);
    plan->rows = kept_rows(&distinct_of(ctx)->hashing, plan->total.count);
    uint64_t length = is_enqueued(ctx) ? ctx->task->length : plan->rows.count * plan->rows.length;
    if (plan->rows.starts && !is_enqueued(ctx))
        TRY(CALL_BACKEND(ctx, copy, &length, plan->rows.starts + plan->rows.count, sizeof length));
    plan->total.first = MIN(length, ctx->task->length);
    return plan_next_phase(plan);
}

static uniqd_status write_output(const struct step_context *ctx, enum role role,
                                 enum hash_pass_kind kind, uint64_t extent, struct writer *writer) {
    struct hash_pass *pass = &distinct_of(ctx)->hashing;
    if (!ctx->task->job->whole_rows || !job_array(ctx->task->job, role))
        return plan_next_phase(ctx->plan);
    const uint64_t size = ctx->task->operands[role].size;
    next_hash_pass(ctx, pass, kind, extent, 2 * size + SCATTERED_BYTES / pass->keys.mean_length,
                   1U << role);
    TRY(staging_writer(ctx, role, pass->start, pass->length, false, writer));
    TRY(run_hash_pass(ctx, pass, NULL));
    TRY(staging_deliver(ctx, role, pass->start, pass->length));
    return plan_progress(ctx->plan, pass->length, extent);
}

uniqd_status write_kept_offsets(const struct step_context *ctx) {
    return write_output(ctx, ROLE_OUTPUT_OFFSETS, HASH_OFFSETS, ctx->plan->total.count + 1,
                        &distinct_of(ctx)->hashing.output_offsets);
}

uniqd_status write_kept_rows(const struct step_context *ctx) {
    return write_output(ctx, ROLE_OUTPUT, HASH_COPY_ROWS, ctx->plan->total.first,
                        &distinct_of(ctx)->hashing.output);
}
