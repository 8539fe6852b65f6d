#include "kernels/distinct/answer.h"

static phase flag_used_bins, rank, write_row_outputs, emit, store_positions, look_up_positions;

static phase *const flagging_bins[] = {flag_used_bins, start_answer, NULL};
static phase *const answering[] = {
    copy_input, rank, write_row_outputs, emit, store_positions, look_up_positions, NULL};

uniqd_status flag_bins(const struct step_context *ctx) {
    struct key_pass *pass = &distinct_of(ctx)->pass;
    TRY(flags_allocate(ctx, pass->bins.count, &pass->flags));
    if (wants_inverse(ctx))
        TRY(plan_scratch(ctx, pass->bins.count * sizeof *pass->positions, false, &pass->positions));
    /* From here on, the plan's rows are those of the flags. */
    ctx->plan->rows =
        (struct rows){.count = pass->rows.count, .length = pass->bins.count / pass->rows.count};
    return plan_switch(ctx->plan, flagging_bins);
}

static uniqd_status flag_used_bins(const struct step_context *ctx) {
    const uint64_t count = distinct_of(ctx)->pass.bins.count;
    const struct key_pass pass = next_pass(ctx, KEYS_FLAG, count, sizeof(uint64_t), 0);
    TRY(run_pass(ctx, &pass));
    return plan_progress(ctx->plan, pass.length, count);
}

uniqd_status start_answer(const struct step_context *ctx) {
    struct key_pass *pass = &distinct_of(ctx)->pass;
    pass->item_rows = ctx->plan->rows;
    return plan_switch(ctx->plan, pass->gathers ? answering : answering + 1);
}

static uniqd_status rank(const struct step_context *ctx) {
    return flags_rank(ctx, distinct_of(ctx)->pass.flags, &ctx->plan->total.count);
}

static uniqd_status write_row_outputs(const struct step_context *ctx) {
    ctx->plan->has_written = true;
    return flags_write_row_outputs(ctx, distinct_of(ctx)->pass.flags);
}

static uniqd_status emit(const struct step_context *ctx) {
    struct key_pass *known = &distinct_of(ctx)->pass;
    const unsigned roles = ctx->task->roles & COMPACTED_ROLES;
    uint64_t capacity = 0;
    FOR_EACH_ROLE_IN (role, roles)
        capacity = MAX(capacity, job_array(ctx->task->job, role)->length);
    if (known->first_rank >= MIN(capacity, ctx->plan->total.count))
        return plan_next_phase(ctx->plan);

    const uint64_t bytes_each = element_cost(ctx) + 2 * sizeof(uint64_t);
    struct key_pass pass = next_pass(ctx, KEYS_EMIT, known->flags.length, bytes_each, roles);
    struct writer *const writers[ROLE_COUNT] = {
        [ROLE_OUTPUT] = &pass.output, [ROLE_COUNTS] = &pass.counts, [ROLE_INDICES] = &pass.indices};
    FOR_EACH_ROLE_IN (role, roles)
        TRY(staging_writer(ctx, role, pass.first_rank, pass.length, false, writers[role]));
    TRY(run_pass(ctx, &pass));

    struct key_stats stats = {.emitted = ctx->plan->total.count};
    if (pass.start + pass.length < pass.flags.length) TRY(read_stats(ctx, pass.stats, &stats));
    FOR_EACH_ROLE_IN (role, roles)
        TRY(staging_deliver(ctx, role, pass.first_rank, stats.emitted - pass.first_rank));
    known->first_rank = stats.emitted;
    return plan_progress(ctx->plan, pass.length, pass.flags.length);
}

static uniqd_status store_positions(const struct step_context *ctx) {
    if (!wants_inverse(ctx) || !ctx->task->length) return plan_next_phase(ctx->plan);
    const uint64_t items = distinct_of(ctx)->pass.flags.length;
    const struct key_pass pass = next_pass(ctx, KEYS_POSITION, items, SCATTERED_BYTES, 0);
    TRY(run_pass(ctx, &pass));
    return plan_progress(ctx->plan, pass.length, items);
}

static uniqd_status look_up_positions(const struct step_context *ctx) {
    if (!wants_inverse(ctx) || !ctx->task->length) return plan_next_phase(ctx->plan);
    const uint64_t length = ctx->task->length;
    const uint64_t bytes_each = element_cost(ctx) + 2 * sizeof(uint64_t);
    struct key_pass pass;
    if (distinct_of(ctx)->pass.bins.counts)
        TRY(next_input_pass(ctx, KEYS_LOOK_UP, bytes_each, ROLE_BIT(INVERSE), &pass));
    else pass = next_pass(ctx, KEYS_LOOK_UP, length, bytes_each, ROLE_BIT(INVERSE));
    TRY(staging_writer(ctx, ROLE_INVERSE, pass.start, pass.length, false, &pass.inverse));
    TRY(run_pass(ctx, &pass));
    TRY(staging_deliver(ctx, ROLE_INVERSE, pass.start, pass.length));
    return plan_progress(ctx->plan, pass.length, length);
}
