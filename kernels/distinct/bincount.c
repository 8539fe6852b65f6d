#include "kernels/distinct/bincount.h"

#include <inttypes.h>

#include "kernels/distinct/counting.h"
#include "kernels/distinct/distinct.h"
#include "proto/model/rules.h"

/* So many come in one block with the range, since each block takes time to get. */
enum { SPARE_BINS = 2048 };

static phase prepare, find_largest, lay_out_bins, deliver;

static phase *const opening[] = {copy_offsets, check_offsets, prepare, NULL};
static phase *const ranging[] = {find_largest, lay_out_bins, NULL};
static phase *const counting[] = {count_keys, deliver, NULL};

/* From here on a value is its own key, and any other is clamped to the last bin. */
static uniqd_status set_bins(const struct step_context *ctx, uint64_t bins) {
    struct key_field *field = distinct_of(ctx)->fields;
    TRY(job_check_bins(ctx->task->job, bins, ctx->err));
    field->low = field->sign;
    field->span = bins - 1;
    ctx->plan->total.count = ctx->plan->rows.count * bins;
    return plan_switch(ctx->plan, ranging + 1);
}

static uniqd_status prepare(const struct step_context *ctx) {
    struct distinct *state = distinct_of(ctx);
    const uniqd_job *job = ctx->task->job;
    state->pass.rows = ctx->plan->rows;
    if (!job->bins && is_enqueued(ctx))
        return error_set(ctx->err, UNIQD_E_INVALID, "an enqueued bincount needs a number of bins");
    TRY(plan_scratch(ctx, sizeof *state->stats + SPARE_BINS * sizeof(uint64_t), true,
                     &state->pass.stats));
    if (job->bins || !ctx->task->length) return set_bins(ctx, MAX(job->bins, job->min_length));
    return plan_switch(ctx->plan, ranging);
}

static uniqd_status fit_bins(const struct step_context *ctx, const struct key_stats *stats) {
    const struct key_field *field = distinct_of(ctx)->fields;
    const uint64_t largest = stats->high - field->sign;
    if (~stats->not_low < field->sign)
        return error_set(ctx->err, UNIQD_E_INVALID,
                         "bincount takes no negative values, but input has %" PRId64,
                         (int64_t)(~stats->not_low - field->sign));
    if (largest >= MAX_BINCOUNT_BINS)
        return error_set(ctx->err, UNIQD_E_LIMIT,
                         "input has %" PRIu64 ", past bincount's limit of 2^26 bins", largest);
    return set_bins(ctx, MAX(largest + 1, ctx->task->job->min_length));
}

static uniqd_status find_largest(const struct step_context *ctx) {
    const struct distinct *state = distinct_of(ctx);
    return find_field_range(ctx, state->fields, state->pass.stats, fit_bins);
}

static uint64_t counts_to_write(const struct step_context *ctx) {
    return MIN(ctx->plan->total.count, ctx->task->job->counts.length);
}

static uniqd_status lay_out_bins(const struct step_context *ctx) {
    struct distinct *state = distinct_of(ctx);
    struct bins *bins = &state->pass.bins;
    if (!counts_to_write(ctx)) return plan_next_phase(ctx->plan);
    layout_word(&state->layout, &state->pass.word);
    bins->count = (uint32_t)layout_largest_key(&state->layout, &state->pass.word) + 1;
    if (bins->count <= SPARE_BINS) bins->counts = (uint64_t *)(state->pass.stats + 1);
    TRY(plan_scratch(ctx, bins->count * sizeof *bins->counts, true, &bins->counts));
    return plan_switch(ctx->plan, ctx->task->length ? counting : counting + 1);
}

static uniqd_status deliver(const struct step_context *ctx) {
    struct key_pass pass =
        next_pass(ctx, KEYS_DELIVER, counts_to_write(ctx), 2 * sizeof(uint64_t), ROLE_BIT(COUNTS));
    TRY(staging_writer(ctx, ROLE_COUNTS, pass.start, pass.length, false, &pass.counts));
    TRY(run_pass(ctx, &pass));
    TRY(staging_deliver(ctx, ROLE_COUNTS, pass.start, pass.length));
    return plan_progress(ctx->plan, pass.length, counts_to_write(ctx));
}

struct plan *bincount_plan(const struct task *task) {
    struct plan *plan = distinct_plan(task);
    if (plan) plan->phases = opening;
    return plan;
}
