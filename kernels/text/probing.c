#include "kernels/text/probing.h"

static struct key_source keys_of(const struct text_group *group) {
    return (struct key_source){.elements.size = 1,
                               .length = group->count,
                               .mean_length = mean_text_length(group),
                               .texts = group->texts};
}

uniqd_status insert_first_group(const struct step_context *ctx) {
    struct coding *coding = coding_of(ctx);
    struct hash_pass *pass = &coding->probing;
    const struct text_group *group = coding->groups;
    if (!ctx->plan->cursor) {
        plan_release(ctx, &pass->table.slots);
        TRY(plan_scratch(ctx, table_bytes(group->count), true, &pass->table.slots));
        TRY(open_table(ctx, pass->table.slots, group->count, pass));
        pass->keys = keys_of(group);
        pass->keys.texts.longest = MIN(group->texts.longest, group->texts.size);
    }
    return insert_keys(ctx, pass);
}

static uniqd_status code_group(const struct step_context *ctx, const struct text_group *group) {
    struct hash_pass *pass = &coding_of(ctx)->probing;
    pass->probes = keys_of(group);
    pass->codes = group->columns->codes;
    return run_hash_phase(ctx, pass, HASH_CODE, pass->codes ? group->count : 0,
                          2 * (pass->probes.mean_length + SCATTERED_BYTES));
}

uniqd_status code_first_group(const struct step_context *ctx) {
    return code_group(ctx, coding_of(ctx)->groups);
}

uniqd_status code_second_group(const struct step_context *ctx) {
    return code_group(ctx, coding_of(ctx)->groups + 1);
}

uniqd_status compare_groups(const struct step_context *ctx) {
    const struct text_group *a = coding_of(ctx)->groups, *b = a + 1;
    const uint64_t bytes_each = mean_text_length(a) + mean_text_length(b) + SCATTERED_BYTES;
    const struct pass pass = {.kind = PASS_COMPARE_TEXTS,
                              .start = ctx->plan->cursor,
                              .length = plan_chunk(ctx, a->count, bytes_each, 0),
                              .texts = {a->texts, b->texts, b->columns->codes}};
    TRY(plan_pass(ctx, &pass, NULL));
    return plan_progress(ctx->plan, pass.length, a->count);
}
