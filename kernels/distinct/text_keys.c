#include "kernels/distinct/text_keys.h"

static const uint64_t small_tables[] = {4 * MIB, 32 * MIB};

/* Ragged rows of bytes are texts too. */
static struct texts texts_of(const struct step_context *ctx, const struct key_source *keys) {
    if (ctx->task->texts) return *ctx->task->texts;
    return (struct texts){.bytes = keys->elements.data,
                          .size = ctx->task->length,
                          .offsets = (const char *)keys->rows.starts,
                          .offset_size = sizeof *keys->rows.starts,
                          .longest = UINT64_MAX};
}

/* The block starts with has_given_up. The last slot is for missing texts. */
static uniqd_status open_next_table(const struct step_context *ctx, struct hash_pass *pass) {
    const uint64_t full = table_bytes(pass->keys.length);
    const uint64_t filled = pass->may_fill ? (pass->table.capacity + 1) * sizeof(uint32_t) : 0;
    uint64_t bytes = full;
    for (size_t i = 0; i < COUNT_OF(small_tables) && bytes == full; i++)
        if (small_tables[i] > filled && small_tables[i] < full / 2) bytes = small_tables[i];
    char *block = NULL;
    TRY(plan_sparse_scratch(ctx, SCRATCH_ALIGNMENT + bytes, &block));
    TRY(open_table(ctx, block + SCRATCH_ALIGNMENT, pass->keys.length, pass));
    pass->table.capacity = (uint32_t)(bytes / sizeof *pass->table.slots - 1);
    pass->has_given_up = (uint32_t *)block;
    pass->may_fill = bytes < full;
    pass->absorbs = !pass->has_inverse;
    pass->keys.texts = texts_of(ctx, &pass->keys);
    pass->keys.columns = ctx->task->key_columns;
    pass->keys.column_count = ctx->task->key_column_count;
    return UNIQD_OK;
}

uniqd_status insert_text_keys(const struct step_context *ctx) {
    struct hash_pass *pass = &distinct_of(ctx)->hashing;
    if (!pass->has_given_up) TRY(open_next_table(ctx, pass));
    phase *const *const here = ctx->plan->phases;
    TRY(insert_keys(ctx, pass));
    uint32_t is_full = false;
    if (pass->may_fill) TRY(CALL_BACKEND(ctx, copy, &is_full, pass->has_given_up, sizeof is_full));
    if (!is_full) return UNIQD_OK;
    pass->retried = (uint32_t)MAX(pass->retried, pass->start + pass->length);
    plan_release(ctx, &pass->has_given_up);
    return plan_switch(ctx->plan, here);
}
