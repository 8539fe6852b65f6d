#include "kernels/distinct/sorting.h"

#include <inttypes.h>

#include "kernels/distinct/answer.h"

static phase allocate, pack_elements, pack_bins, sort_items, flag_changes;

static phase *const of_elements[] = {allocate,     pack_elements, sort_items,
                                     flag_changes, start_answer,  NULL};
static phase *const of_bins[] = {allocate, pack_bins, sort_items, flag_bins, NULL};

static bool needs_order(const struct step_context *ctx) {
    const struct distinct *state = distinct_of(ctx);
    return state->needs_firsts || state->pass.bins.counts || wants_inverse(ctx);
}

static unsigned sorted_bits(const struct step_context *ctx) {
    return orders_by_first(ctx) ? bits_in(ctx->task->length) : distinct_of(ctx)->pass.word.bits;
}

static uniqd_status allocate(const struct step_context *ctx) {
    struct distinct *state = distinct_of(ctx);
    struct key_pass *pass = &state->pass;
    struct sort *sort = &state->sort;
    sort->length = pass->bins.counts ? pass->bins.count : ctx->task->length;
    sort->key_size = sorted_bits(ctx) > 32 ? 8 : 4;
    sort->has_order = needs_order(ctx);
    const bool copies_input = !pass->input.data && pass->gathers;
    TRY(allocate_sort(
        ctx, flags_bytes(sort->length) + (copies_input ? array_bytes(&ctx->task->job->input) : 0),
        false));
    TRY(flags_allocate(ctx, sort->length, &pass->flags));
    pass->keys = sort->keys[0];
    pass->key_size = sort->key_size;
    pass->order = sort->order[0];
    return plan_next_phase(ctx->plan);
}

uniqd_status sort_elements(const struct step_context *ctx) {
    if (needs_order(ctx) && ctx->task->length > UINT32_MAX)
        return error_set(ctx->err, UNIQD_E_LIMIT,
                         "distinct would have to sort %" PRIu64
                         " elements with their indices, past the limit of 2^32 - 1",
                         ctx->task->length);
    ctx->plan->passes_left = 3; /* to pack, to compare, and to answer */
    return plan_switch(ctx->plan, of_elements);
}

uniqd_status sort_bins(const struct step_context *ctx) { return plan_switch(ctx->plan, of_bins); }

static uniqd_status pack_elements(const struct step_context *ctx) {
    struct key_pass pass;
    TRY(next_input_pass(ctx, KEYS_PACK, element_cost(ctx) + distinct_of(ctx)->pass.key_size, 0,
                        &pass));
    TRY(run_pass(ctx, &pass));
    return plan_progress(ctx->plan, pass.length, ctx->task->length);
}

/* An empty bin sorts anywhere, and is left unflagged. */
static uniqd_status pack_bins(const struct step_context *ctx) {
    const struct bins *bins = &distinct_of(ctx)->pass.bins;
    const struct key_field as_stored = {.span = UINT64_MAX, .width = 8};
    const struct key_field complemented = {
        .sign = UINT64_MAX, .span = ctx->task->length, .width = 8};
    const bool by_first = orders_by_first(ctx);
    struct key_pass pass = next_pass(ctx, KEYS_PACK, bins->count, 16, 0);
    pass.input = (struct reader){(const char *)(by_first ? bins->not_firsts : bins->table), 8, 8};
    pass.word =
        (struct key_word){.fields = {by_first ? complemented : as_stored}, .field_count = 1};
    TRY(run_pass(ctx, &pass));
    return plan_progress(ctx->plan, pass.length, bins->count);
}

static uniqd_status sort_items(const struct step_context *ctx) {
    struct distinct *state = distinct_of(ctx);
    struct key_pass *pass = &state->pass;
    struct sort *sort = &state->sort;
    sort->bits = sorted_bits(ctx);
    if (!pass->bins.counts && !is_enqueued(ctx)) {
        sort->is_grouped = has_short_rows(ctx);
        sort->group_shift = sort->is_grouped ? pass->word.row_shift : state->forecast.group_shift;
    }
    if (sort->bits) TRY(CALL_BACKEND(ctx, sort, ctx->stream, sort));
    pass->keys = sort->keys[sort->current];
    pass->order = sort->order[sort->current];
    pass->positions = (uint32_t *)sort->keys[!sort->current];
    return plan_next_phase(ctx->plan);
}

/* As unique would, which is faster. */
static uniqd_status flag_neighbours(const struct step_context *ctx, const struct key_pass *pass) {
    const struct slice slice = {.predicate = {.source = SOURCE_NEIGHBOURS, .width = pass->key_size},
                                .sink = SINK_FLAGS,
                                .length = pass->length,
                                .a = pass->keys + pass->start * pass->key_size,
                                .has_previous = pass->start > 0,
                                .out = pass->flags.words + pass->start / 64};
    return CALL_BACKEND(ctx, run, ctx->stream, &slice, &(struct summary){0});
}

static uniqd_status flag_changes(const struct step_context *ctx) {
    const struct key_pass *known = &distinct_of(ctx)->pass;
    const struct key_pass pass = next_pass(ctx, KEYS_FLAG, known->flags.length, known->key_size, 0);
    TRY(layout_has_lone_nans(&distinct_of(ctx)->layout) ? run_pass(ctx, &pass)
                                                        : flag_neighbours(ctx, &pass));
    return plan_progress(ctx->plan, pass.length, pass.flags.length);
}
