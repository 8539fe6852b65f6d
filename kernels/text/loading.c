#include "kernels/text/loading.h"

#include <inttypes.h>

/* A client that changes its offsets mid-job can make every text as long as the longest. So they are
 * read where they lie only if none is longer than this, or than so many times the mean. */
enum { SHORT_TEXT = 1024, MAX_MEANS = 8 };

static phase read_ends, copy_bytes, copy_missing, copy_text_offsets, check_texts, go_on;

static phase *const loading[] = {read_ends,   copy_bytes, copy_missing, copy_text_offsets,
                                 check_texts, go_on,      NULL};
static phase *const *const copying_offsets = loading + 3;

static struct text_loading *loading_of(const struct step_context *ctx) {
    return &coding_of(ctx)->loading;
}

static bool is_accessible(const struct step_context *ctx, const struct operand *operand) {
    return operand_is_on(operand, ctx->task->backend);
}

/* Refusing offsets */

static uniqd_type offset_type(const struct step_context *ctx, const struct text_column *column) {
    if (column->role == ROLE_COUNT) return UNIQD_U64;
    return job_array(ctx->task->job, column->role)->children[column->fields.offsets].type;
}

static uniqd_status read_offset(const struct step_context *ctx, const struct text_column *column,
                                uint64_t edge, int64_t *out) {
    const struct operand *offsets = &column->offsets;
    *out = 0;
    /* Misaligned device memory has no GPU either, so only the literals are surely the host's. */
    if (column->role != ROLE_COUNT)
        TRY(backend_copy(NULL, out, offsets->gpu ? offsets->gpu : ctx->task->backend,
                         operand_at(offsets, edge), offsets->size, ctx->err));
    else memcpy(out, operand_at(offsets, edge), offsets->size);
    if (offset_type(ctx, column) == UNIQD_I32) *out = (int32_t)*out;
    return UNIQD_OK;
}

static uniqd_status refuse_offsets(const struct step_context *ctx, const struct text_column *column,
                                   uint64_t edge, uint64_t later_edge) {
    int64_t offset, later;
    TRY(read_offset(ctx, column, edge, &offset));
    TRY(read_offset(ctx, column, later_edge, &later));
    return error_set(ctx->err, UNIQD_E_INVALID,
                     "the offsets in %s must rise within the %" PRIu64
                     " bytes of their text, but offset %" PRIu64 " is %" PRId64
                     " and offset %" PRIu64 " is %" PRId64,
                     child_name(column->role, column->fields.offsets).text, column->byte_count,
                     edge, offset, later_edge, later);
}

/* For a text that counts from the start of the group. */
static uniqd_status refuse_fall(const struct step_context *ctx, uint64_t index) {
    const struct text_column *column = loading_of(ctx)->group->columns;
    for (; index >= column->count || column->role == ROLE_COUNT; column++)
        index -= MIN(index, column->count);
    return refuse_offsets(ctx, column, index, index + 1);
}

/* The phases */

static uniqd_status read_ends(const struct step_context *ctx) {
    struct text_group *group = loading_of(ctx)->group;
    struct text_column *columns = group->columns;
    struct texts *texts = &group->texts;
    for (struct text_column *column = columns; column < columns + group->column_count; column++) {
        TRY(read_offset(ctx, column, 0, (int64_t *)&column->first));
        TRY(read_offset(ctx, column, column->count, (int64_t *)&column->last));
        if (column->first > column->last || column->last > column->byte_count)
            return refuse_offsets(ctx, column, 0, column->count);
        texts->size += column->last - column->first;
        group->count += column->count;
    }
    if (group->column_count > 1) return plan_next_phase(ctx->plan);
    if (is_accessible(ctx, &columns->bytes))
        texts->bytes = operand_at(&columns->bytes, columns->first);
    const struct operand *offsets = &columns->offsets;
    if (is_accessible(ctx, offsets) && offsets->stride == offsets->size) {
        texts->offsets = offsets->data;
        texts->offset_size = (uint8_t)offsets->size;
        texts->first = columns->first;
        texts->longest = MAX(SHORT_TEXT, MAX_MEANS * mean_text_length(group));
    }
    return plan_next_phase(ctx->plan);
}

/* Of so many packed bytes, the chunk at the plan's cursor. */
static uniqd_status copy_chunk(const struct step_context *ctx, char *to, const struct operand *from,
                               uint64_t start, uint64_t extent) {
    struct plan *plan = ctx->plan;
    uint64_t length = plan_chunk(ctx, extent, 2, 0);
    if (!is_accessible(ctx, from)) length = MIN(length, STAGING_BYTES);
    if (length)
        TRY(backend_copy(ctx->task->backend, to + plan->cursor, from->gpu,
                         from->data + start + plan->cursor, length, ctx->err));
    plan->cursor += length;
    return UNIQD_OK;
}

/* Gives whether that was the last. */
static bool end_column(const struct step_context *ctx) {
    struct text_loading *state = loading_of(ctx);
    const struct text_column *column = &state->group->columns[state->column++];
    state->rows += column->count;
    state->size += column->last - column->first;
    ctx->plan->cursor = 0;
    if (state->column < state->group->column_count) return false;
    *state = (struct text_loading){.group = state->group, .then = state->then};
    return true;
}

static uniqd_status copy_bytes(const struct step_context *ctx) {
    const struct text_loading *state = loading_of(ctx);
    struct text_group *group = state->group;
    if (group->texts.bytes) return plan_next_phase(ctx->plan);
    const struct text_column *column = &group->columns[state->column];
    const uint64_t extent = column->last - column->first;
    TRY(plan_scratch(ctx, group->texts.size, false, &group->bytes_copy));
    TRY(copy_chunk(ctx, group->bytes_copy + state->size, &column->bytes, column->first, extent));
    if (ctx->plan->cursor == extent && end_column(ctx)) group->texts.bytes = group->bytes_copy;
    return UNIQD_OK;
}

static uniqd_status copy_missing(const struct step_context *ctx) {
    struct text_group *group = loading_of(ctx)->group;
    const struct text_column *column = group->columns;
    const uint32_t field = column->fields.missing;
    if (!group->heeds_missing || field == NO_FIELD) return plan_next_phase(ctx->plan);
    const uniqd_array *child = &job_array(ctx->task->job, column->role)->children[field];
    const struct operand missing = task_child(ctx->task, column->role, field);
    group->texts.missing_is_bits = child->type == UNIQD_BITS;
    group->texts.missing = (const uint8_t *)missing.data;
    if (is_accessible(ctx, &missing)) return plan_next_phase(ctx->plan);
    TRY(plan_scratch(ctx, child->length, false, &group->missing_copy));
    TRY(copy_chunk(ctx, (char *)group->missing_copy, &missing, 0, child->length));
    group->texts.missing = group->missing_copy;
    return plan_progress(ctx->plan, 0, child->length);
}

/* The next chunk of them, made to count from the start of the group's bytes. */
static uniqd_status shift_offsets(const struct step_context *ctx, const struct text_column *column,
                                  uint64_t *to, uint64_t shift) {
    const struct operand *from = &column->offsets;
    const uint64_t edges = column->count + 1;
    if (column->role == ROLE_COUNT) { /* the literals come first, and have no room in staging */
        ctx->plan->cursor = edges;
        return CALL_BACKEND(ctx, copy, to, from->data, edges * sizeof *to);
    }
    struct pass pass = {.kind = PASS_COPY_OFFSETS,
                        .start = ctx->plan->cursor,
                        .length = MIN(plan_chunk(ctx, edges, operand_cost(from) + sizeof *to, 0),
                                      staging_pair_capacity(ctx->task->backend, from, from))};
    pass.copy.to = (struct writer){(char *)(to + pass.start), pass.length, sizeof *to};
    pass.copy.shift = shift;
    TRY(staging_read(ctx, from, (int64_t)pass.start, pass.length, false, &pass.copy.from));
    ctx->plan->cursor += pass.length;
    return plan_pass(ctx, &pass, NULL);
}

static uniqd_status copy_text_offsets(const struct step_context *ctx) {
    const struct text_loading *state = loading_of(ctx);
    struct text_group *group = state->group;
    if (group->texts.offsets) return plan_next_phase(ctx->plan);
    const struct text_column *column = &group->columns[state->column];
    TRY(plan_scratch(ctx, (group->count + 1) * sizeof(uint64_t), false, &group->offsets_copy));
    TRY(shift_offsets(ctx, column, group->offsets_copy + state->rows, state->size - column->first));
    if (ctx->plan->cursor <= column->count || !end_column(ctx)) return UNIQD_OK;
    group->texts.offsets = (const char *)group->offsets_copy;
    group->texts.offset_size = sizeof *group->offsets_copy;
    group->texts.first = 0;
    group->texts.longest = UINT64_MAX;
    return UNIQD_OK;
}

static uniqd_status check_texts(const struct step_context *ctx) {
    struct text_group *group = loading_of(ctx)->group;
    const struct pass pass = {.kind = PASS_CHECK_TEXTS,
                              .start = ctx->plan->cursor,
                              .length = plan_chunk(ctx, group->count, group->texts.offset_size, 0),
                              .texts.a = group->texts};
    struct outcome outcome;
    TRY(plan_pass(ctx, &pass, &outcome));
    if (outcome.first != NO_HIT) return refuse_fall(ctx, outcome.first);
    if (!outcome.count) return plan_progress(ctx->plan, pass.length, group->count);
    group->texts.offsets = NULL;
    return plan_switch(ctx->plan, copying_offsets);
}

static uniqd_status go_on(const struct step_context *ctx) {
    return plan_switch(ctx->plan, loading_of(ctx)->then);
}

void unload_texts(const struct step_context *ctx, struct text_group *group) {
    plan_release(ctx, &group->bytes_copy);
    plan_release(ctx, &group->offsets_copy);
    plan_release(ctx, &group->missing_copy);
}

uniqd_status load_texts(const struct step_context *ctx, struct text_group *group,
                        struct text_column *columns, uint32_t count, phase *const *then) {
    unload_texts(ctx, group);
    *group = (struct text_group){columns, count, .heeds_missing = group->heeds_missing};
    *loading_of(ctx) = (struct text_loading){.group = group, .then = then};
    return plan_switch(ctx->plan, loading);
}
