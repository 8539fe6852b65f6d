#include "kernels/distinct/counting.h"

#include "kernels/distinct/firsts.h"
#include "kernels/distinct/sorting.h"

enum {
    /* Beyond these, bins no longer stay in a cache and a sort is faster. */
    MAX_BINS = 1 << 22,
    MAX_TABLE_BITS = 22,
    FEW_BINS = 64, /* cost nothing, however short the input */
    MIN_TABLE_BITS = 10,
    FIRST_TABLE_BITS = 13, /* without a forecast */
    TABLE_GROWTH_BITS = 4,
    /* A table that turns out too small has then cost little beside the sort that follows. */
    ELEMENTS_PER_SLOT = 16,
    BYTE_BINS = 1 << 8,
};

static phase *const in_table[] = {allocate_bins, count_keys, sort_bins, NULL};

uniqd_status hash_or_sort(const struct step_context *ctx) {
    return suits_firsts(ctx) ? find_firsts(ctx) : sort_elements(ctx);
}

uniqd_status try_table(const struct step_context *ctx) {
    struct bins *bins = &distinct_of(ctx)->pass.bins;
    if (distinct_of(ctx)->forecast.has_long_tail) return hash_or_sort(ctx);
    const uint64_t keys = distinct_of(ctx)->forecast.keys;
    const unsigned tried = bins->table_bits;
    const unsigned first = keys ? MAX(bits_in(3 * keys), MIN_TABLE_BITS) : FIRST_TABLE_BITS;
    unsigned bits = MIN(tried ? tried + TABLE_GROWTH_BITS : first, MAX_TABLE_BITS);
    while (bits && ctx->task->length / ELEMENTS_PER_SLOT >> bits == 0) bits--;
    *bins = (struct bins){0};
    if (bits <= tried || bits < MIN_TABLE_BITS || 2 * keys >> bits) return hash_or_sort(ctx);
    *bins = (struct bins){.count = (1U << bits) + 1, .table_bits = bits};
    return plan_switch(ctx->plan, in_table);
}

bool suits_histogram(const struct step_context *ctx, const struct key_word *word) {
    const struct key_layout *layout = &distinct_of(ctx)->layout;
    /* Bins keep their rows only in the order of keys. And an epilogue takes a row's flags to lie
     * where its elements do. */
    if (word->has_row && (orders_by_first(ctx) || is_enqueued(ctx))) return false;
    return layout_largest_key(layout, word) < MIN(MAX(ctx->task->length, FEW_BINS), MAX_BINS);
}

uniqd_status allocate_bins(const struct step_context *ctx) {
    struct distinct *state = distinct_of(ctx);
    struct bins *bins = &state->pass.bins;
    const uint64_t count = bins->count, arrays = 1 + state->needs_firsts + (bins->table_bits != 0);
    /* A histogram's flags come in the same block, since each block takes time to get. */
    const uint64_t own_bytes =
        round_up(arrays * count * sizeof(uint64_t) + sizeof(struct key_stats), SCRATCH_ALIGNMENT);
    TRY(plan_scratch(ctx, own_bytes + (bins->table_bits ? 0 : flags_bytes(count)), true,
                     &bins->counts));
    if (!bins->table_bits) state->pass.flags.words = bins->counts + own_bytes / sizeof(uint64_t);
    if (state->needs_firsts) bins->not_firsts = bins->counts + count;
    if (bins->table_bits) bins->table = bins->counts + (arrays - 1) * count;
    state->pass.stats = (struct key_stats *)(bins->counts + arrays * count);
    return plan_next_phase(ctx->plan);
}

/* What an element costs, as a plain read of so many bytes. Only a GPU counts bytes that fast. */
static uint64_t counting_cost(const struct step_context *ctx) {
    const uint32_t bins = distinct_of(ctx)->pass.bins.count;
    if (bins <= BYTE_BINS && ctx->task->backend->is_gpu) return element_cost(ctx);
    return MAX(element_cost(ctx), 4) + (bins > CACHED_BINS ? 4 : 0);
}

static uniqd_status provide_workspace(const struct step_context *ctx, struct key_pass *pass) {
    struct backend *backend = ctx->task->backend;
    struct distinct *state = distinct_of(ctx);
    const uint64_t bytes = backend->ops->count_workspace(backend, pass);
    /* A counting pass's first chunk is its longest, so only a new start can want more. */
    if (bytes > state->workspace_bytes) {
        state->pass.workspace = NULL;
        TRY(plan_scratch(ctx, bytes, false, &state->pass.workspace));
        state->workspace_bytes = bytes;
    }
    pass->workspace = state->pass.workspace;
    return UNIQD_OK;
}

uniqd_status count_keys(const struct step_context *ctx) {
    struct key_pass pass;
    TRY(next_input_pass(ctx, KEYS_COUNT, counting_cost(ctx), 0, &pass));
    TRY(provide_workspace(ctx, &pass));
    TRY(run_pass(ctx, &pass));
    struct key_stats stats = {0};
    if (pass.bins.table) TRY(read_stats(ctx, pass.stats, &stats));
    if (stats.table_is_full) return try_table(ctx);
    return plan_progress(ctx->plan, pass.length, ctx->task->length);
}
