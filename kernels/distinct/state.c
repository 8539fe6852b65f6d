#include "kernels/distinct/state.h"

struct key_pass next_pass(const struct step_context *ctx, enum key_pass_kind kind, uint64_t extent,
                          uint64_t bytes_each, unsigned roles) {
    struct key_pass pass = distinct_of(ctx)->pass;
    pass.kind = kind;
    pass.start = ctx->plan->cursor;
    pass.length = MIN(plan_chunk(ctx, extent, bytes_each, roles), MAX_PASS_LENGTH);
    return pass;
}

uniqd_status next_input_pass(const struct step_context *ctx, enum key_pass_kind kind,
                             uint64_t bytes_each, unsigned roles, struct key_pass *out) {
    const bool is_accessible = distinct_of(ctx)->pass.input.data;
    *out = next_pass(ctx, kind, ctx->task->length, bytes_each,
                     roles | (is_accessible ? 0 : ROLE_BIT(INPUT)));
    if (is_accessible) return UNIQD_OK;
    out->input_start = out->start;
    return staging_reader(ctx, ROLE_INPUT, out->start, out->length, false, &out->input);
}

uniqd_status copy_input(const struct step_context *ctx) {
    struct distinct *state = distinct_of(ctx);
    const uniqd_job *job = ctx->task->job;
    if (job->whole_rows && !array_is_packed(&job->input) && job->input.length)
        return copy_to_scratch(ctx, ROLE_INPUT, &state->input_copy, &state->pass.input);
    if (state->pass.input.data) return plan_next_phase(ctx->plan);
    return make_accessible(ctx, ROLE_INPUT, &state->input_copy, &state->pass.input);
}

static uint64_t aligned_bytes(const struct sort *sort, uint64_t size) {
    return round_up(sort->length * size, SCRATCH_ALIGNMENT);
}

uniqd_status allocate_sort(const struct step_context *ctx, uint64_t more, bool zeroed) {
    struct sort *sort = &distinct_of(ctx)->sort;
    if (sort->workspace) return UNIQD_OK;
    sort->bits = 8 * sort->key_size;
    TRY(CALL_BACKEND(ctx, sort, ctx->stream, sort));
    const uint64_t key_bytes = aligned_bytes(sort, sort->key_size);
    const uint64_t order_bytes = aligned_bytes(sort, sort->has_order ? sizeof **sort->order : 0);
    const uint64_t bytes = 2 * (key_bytes + order_bytes) + sort->workspace_bytes;
    TRY(plan_expect(ctx->plan, bytes + more));
    TRY(plan_scratch(ctx, bytes, zeroed, &sort->keys[0]));
    sort->keys[1] = sort->keys[0] + key_bytes;
    char *const orders = sort->keys[1] + key_bytes;
    for (unsigned i = 0; sort->has_order && i < 2; i++)
        sort->order[i] = (uint32_t *)(orders + i * order_bytes);
    sort->workspace = orders + 2 * order_bytes;
    return UNIQD_OK;
}

uniqd_status find_field_range(const struct step_context *ctx, const struct key_field *field,
                              struct key_stats *scratch, range_user *use) {
    const uint64_t length = ctx->task->length;
    struct key_pass pass;
    TRY(next_input_pass(ctx, KEYS_RANGE, element_cost(ctx), 0, &pass));
    pass.word = (struct key_word){.fields = {*field}, .field_count = 1};
    pass.stats = scratch;
    TRY(run_pass(ctx, &pass));
    if (pass.start + pass.length < length) return plan_progress(ctx->plan, pass.length, length);

    struct key_stats stats;
    TRY(read_stats(ctx, scratch, &stats));
    return use(ctx, &stats);
}
