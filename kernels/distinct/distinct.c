#include "kernels/distinct/distinct.h"

#include "kernels/distinct/answer.h"
#include "kernels/distinct/counting.h"
#include "kernels/distinct/firsts.h"
#include "kernels/distinct/sample.h"
#include "kernels/distinct/sorting.h"

enum {
    RANGE_SAMPLES = 2048,
    /* A sample costs about as much as a range pass of so many bytes. */
    CPU_SAMPLE_COST = 512 * KIB,
    GPU_SAMPLE_COST = 256 * MIB,
    MIN_MARGIN = 32,
    MIN_GUESSED_ROW = 256, /* a shorter one would have more bins than elements */
    /* Empty bins cost next to nothing, up to one for so many elements and up to so many. */
    ELEMENTS_PER_FREE_BIN = 8192,
    MAX_FREE_BINS = 2048,

    ROUTE_SAMPLES = 64,
    MIN_ROUTE_SAMPLED = 4096,
    FEW_KEYS = 1 << 20,
};

static phase prepare, sample_range, find_range, check_guess, order_bins, choose_route;

static phase *const opening[] = {copy_offsets, check_offsets, prepare, NULL};
static phase *const of_whole_rows[] = {find_firsts, NULL};
static phase *const sampling_range[] = {sample_range, find_range, choose_route, NULL};
static phase *const *const finding_range = sampling_range + 1;
static phase *const counting[] = {allocate_bins, count_keys, check_guess, order_bins, NULL};

/* By the ranges that are known or guessed so far. */
static bool would_suit_histogram(const struct step_context *ctx) {
    struct key_word word;
    return layout_word(&distinct_of(ctx)->layout, &word) && suits_histogram(ctx, &word);
}

static uniqd_status prepare(const struct step_context *ctx) {
    struct distinct *state = distinct_of(ctx);
    state->pass.rows = ctx->plan->rows;
    if (!ctx->task->length) {
        TRY(flags_allocate(ctx, 0, &state->pass.flags));
        return start_answer(ctx);
    }
    if (is_enqueued(ctx) && ctx->task->length > MAX_PASS_LENGTH)
        return error_set(ctx->err, UNIQD_E_LIMIT, "an enqueued distinct takes up to 2^31 elements");
    if (state->layout.has_complex || suits_firsts_at_once(ctx)) return find_firsts(ctx);
    state->pass.too_few = MAX(ctx->task->job->min_count, 1) - 1;
    /* A histogram of bytes needs no scratch but its bins. */
    if (element_size(&ctx->task->job->input) == 1 &&
        !layout_wants_range(&state->layout, 0, ctx->task->length) && would_suit_histogram(ctx))
        return choose_route(ctx);
    TRY(plan_scratch(ctx, (WORD_FIELDS + 1) * sizeof *state->stats, true, &state->stats));
    state->pass.stats = state->stats + WORD_FIELDS;
    if (!is_enqueued(ctx)) return plan_switch(ctx->plan, sampling_range);
    /* The host learns nothing of the keys, so the route must do for any. */
    state->layout.has_unusual = state->layout.fields->kind != FIELD_INTEGER;
    return choose_route(ctx);
}

/* Finds the range of numbers that lie `stride` apart, all at once. */
static uniqd_status find_sparse_range(const struct step_context *ctx, const void *numbers,
                                      int64_t stride, uint64_t length, struct key_field field,
                                      struct key_stats *out) {
    const struct key_pass pass = {.kind = KEYS_RANGE,
                                  .length = length,
                                  .input = {numbers, stride, field.width},
                                  .word = {.fields = {field}, .field_count = 1},
                                  .stats = distinct_of(ctx)->pass.stats};
    TRY(run_pass(ctx, &pass));
    return read_stats(ctx, pass.stats, out);
}

/* Leaves a margin for the tails that a sample misses. */
static struct key_field guess_range(struct key_field field, uint64_t low, uint64_t high,
                                    uint64_t row_length) {
    const uint64_t free_bins = MIN(row_length / ELEMENTS_PER_FREE_BIN, MAX_FREE_BINS);
    const uint64_t margin = MIN_MARGIN + MAX((high - low) / 8, MIN(2 * (high - low), free_bins));
    field.low = low - MIN(low, margin);
    field.span = high + MIN(field.span - high, margin) - field.low;
    return field;
}

/* A sample of the integers can spare the range pass: they may be spread over their whole type, or
 * so close together that a histogram can be tried on a guess. */
static uniqd_status sample_range(const struct step_context *ctx) {
    struct distinct *state = distinct_of(ctx);
    struct key_layout *layout = &state->layout;
    struct key_field *field = layout->fields;
    const struct reader *input = &state->pass.input;
    const uint64_t length = ctx->task->length, step = (length / RANGE_SAMPLES - 1) | 1;
    const uint64_t row_length = length / layout->row_count;
    const uint64_t cost = ctx->task->backend->is_gpu ? GPU_SAMPLE_COST : CPU_SAMPLE_COST;
    if (layout->field_count > 1 || field->kind != FIELD_INTEGER || field->width == 1 ||
        !input->data || length < cost / field->width || row_length < MIN_GUESSED_ROW)
        return plan_next_phase(ctx->plan);

    struct key_stats seen;
    TRY(find_sparse_range(ctx, input->data, input->stride * (int64_t)step, divide_up(length, step),
                          *field, &seen));
    if (bits_in(seen.high - ~seen.not_low) == 8 * field->width) return choose_route(ctx);
    state->unguessed = *field;
    *field = guess_range(*field, ~seen.not_low, seen.high, row_length);
    state->has_guessed = would_suit_histogram(ctx);
    if (state->has_guessed) return choose_route(ctx);
    *field = state->unguessed;
    return plan_next_phase(ctx->plan);
}

/* A value outside the guess is clamped to the largest key, of which each row has a bin. */
static uniqd_status check_guess(const struct step_context *ctx) {
    struct distinct *state = distinct_of(ctx);
    if (!state->has_guessed) return plan_next_phase(ctx->plan);
    struct bins *bins = &state->pass.bins;
    struct key_stats counts;
    TRY(find_sparse_range(ctx, bins->counts + state->layout.fields->span,
                          (int64_t)(bins->count / state->layout.row_count * sizeof *bins->counts),
                          state->layout.row_count,
                          (struct key_field){.span = UINT64_MAX, .width = sizeof *bins->counts},
                          &counts));
    if (!counts.high) return plan_next_phase(ctx->plan);
    *bins = (struct bins){0};
    state->pass.flags = (struct flags){0};
    *state->layout.fields = state->unguessed;
    state->has_guessed = false;
    return plan_switch(ctx->plan, finding_range);
}

static uniqd_status order_bins(const struct step_context *ctx) {
    return orders_by_first(ctx) ? sort_bins(ctx) : flag_bins(ctx);
}

static uniqd_status narrow_field(const struct step_context *ctx, const struct key_stats *stats) {
    struct distinct *state = distinct_of(ctx);
    layout_narrow(&state->layout, state->field++, stats);
    return plan_switch(ctx->plan, finding_range);
}

static uniqd_status find_range(const struct step_context *ctx) {
    struct distinct *state = distinct_of(ctx);
    struct key_layout *layout = &state->layout;
    const uint64_t length = ctx->task->length;
    while (state->field < layout->field_count && !layout_wants_range(layout, state->field, length))
        state->field++;
    if (state->field == layout->field_count) return plan_next_phase(ctx->plan);
    return find_field_range(ctx, &layout->fields[state->field], state->stats + state->field,
                            narrow_field);
}

static uniqd_status choose_route(const struct step_context *ctx) {
    struct distinct *state = distinct_of(ctx);
    const struct key_layout *layout = &state->layout;
    const uniqd_job *job = ctx->task->job;
    state->field = 0;
    if (!layout_word(layout, &state->pass.word)) return find_firsts(ctx);
    state->pass.gathers = job_array(job, ROLE_OUTPUT) &&
                          (job->input.record || layout->has_unusual || orders_by_first(ctx));
    state->needs_firsts =
        state->pass.gathers || job_array(job, ROLE_INDICES) || orders_by_first(ctx);
    if (layout_has_lone_nans(layout)) return hash_or_sort(ctx);
    if (suits_histogram(ctx, &state->pass.word)) {
        state->pass.bins.count = (uint32_t)layout_largest_key(layout, &state->pass.word) + 1;
        return plan_switch(ctx->plan, counting);
    }
    if (is_enqueued(ctx)) return hash_or_sort(ctx);
    if (!has_short_rows(ctx)) TRY(take_sample(ctx));
    /* Rows of slots would have no fixed edges. */
    return state->pass.word.has_row ? hash_or_sort(ctx) : try_table(ctx);
}

/* Enough for any small job; the range pass tells what a larger one needs. */
static uint64_t guess_scratch(const uniqd_job *job) {
    return 64 * KIB + MIN(job->input.length * (element_size(&job->input) + 64), 4 * MIB);
}

struct plan *distinct_plan(const struct task *task) {
    const uniqd_job *job = task->job;
    struct distinct *state =
        calloc(1, sizeof *state + layout_most_fields(job) * sizeof *state->fields);
    if (!state) return NULL;
    state->plan.phases = job->whole_rows ? of_whole_rows : opening;
    state->plan.scratch_wanted = guess_scratch(job);
    state->layout = layout_of(job, state->fields);
    const struct operand *input = &task->operands[ROLE_INPUT];
    if (operand_is_on(input, task->backend))
        state->pass.input = (struct reader){input->data, input->stride, input->size};
    return &state->plan;
}

/* Few keys give a sample that has a narrow range, or repeats itself. */
static enum method sampled_route(const struct operand *input, uint64_t length) {
    const unsigned unused_bits = 64 - 8 * input->size;
    int64_t keys[ROUTE_SAMPLES], least = INT64_MAX, most = INT64_MIN;
    unsigned repeats = 0;
    for (unsigned i = 0; i < ROUTE_SAMPLES; i++) {
        uint64_t bits = 0;
        /* Uneven steps, so that periodic data does not look constant. */
        const uint64_t index = i * (length / ROUTE_SAMPLES) + i * i % ROUTE_SAMPLES;
        memcpy(&bits, operand_at(input, index), input->size);
        keys[i] = (int64_t)(bits << unused_bits) >> unused_bits;
        least = MIN(least, keys[i]);
        most = MAX(most, keys[i]);
        for (unsigned earlier = 0; earlier < i; earlier++) repeats += keys[earlier] == keys[i];
    }
    const uint64_t range = (uint64_t)most - (uint64_t)least;
    if (range < MIN(CACHED_BINS, length)) return BY_HISTOGRAM;
    return repeats || range < MIN(FEW_KEYS, length) ? BY_TABLE : BY_SORT;
}

enum method distinct_likely_route(const struct task *task, bool may_sample) {
    const struct operand *input = &task->operands[ROLE_INPUT];
    if (input->size > sizeof(uint64_t) || job_has_rows(task->job) ||
        type_is_complex(task->job->input.type))
        return BY_SORT;
    if (input->size <= 2) return BY_HISTOGRAM;
    if (!may_sample || input->is_zip || task->length < MIN_ROUTE_SAMPLED) return BY_SORT;
    return sampled_route(input, task->length);
}
