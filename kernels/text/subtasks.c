#include "kernels/text/subtasks.h"

#include <inttypes.h>

#include "kernels/passes/hash_reading.h"

/* Whether it is a distinct that shows the order of its values, and so needs codes in that order. */
static bool sorts_texts(const uniqd_job *job) {
    return job->operation == UNIQD_OP_DISTINCT && !job->unsorted && job_roles(job) & WRITTEN_ROLES;
}

/* Starts as the task's own job. */
static struct subtask *new_subtask(const struct step_context *ctx) {
    struct subtask *subtask = &coding_of(ctx)->subtask;
    *subtask = (struct subtask){.job = *ctx->task->job};
    FOR_EACH_ROLE (role) subtask->gpus[role] = ctx->task->operands[role].gpu;
    return subtask;
}

static uniqd_status start(const struct step_context *ctx, struct subtask *subtask, double share) {
    TRY(plan_next_phase(ctx->plan));
    return plan_delegate(ctx->plan, subtask, share);
}

/* Makes the first group's texts the rows that a distinct takes as its values. */
static uniqd_status take_texts(const struct step_context *ctx, struct subtask *subtask) {
    const struct text_group *group = coding_of(ctx)->groups;
    const struct texts *texts = subtask->texts = &group->texts;
    if (group->count > MAX_HASHED_KEYS)
        return error_set(ctx->err, UNIQD_E_LIMIT,
                         "%s would have to hash %" PRIu64 " texts, past the limit of 2^31",
                         operation_name(ctx->task->job->operation), group->count);
    subtask->job.input = (uniqd_array){UNIQD_U8, texts->size, .data = (void *)texts->bytes};
    subtask->job.offsets = (uniqd_array){texts->offset_size == 4 ? UNIQD_U32 : UNIQD_U64,
                                         group->count + 1, .data = (void *)texts->offsets};
    subtask->job.whole_rows = true;
    subtask->gpus[ROLE_INPUT] = subtask->gpus[ROLE_OFFSETS] = scratch_gpu(ctx);
    return UNIQD_OK;
}

uniqd_status number_first_group(const struct step_context *ctx) {
    struct coding *coding = coding_of(ctx);
    const struct text_group *group = coding->groups;
    struct subtask *subtask = new_subtask(ctx);
    subtask->job = (uniqd_job){.operation = UNIQD_OP_DISTINCT,
                               .unsorted = !sorts_texts(ctx->task->job),
                               .inverse = {UNIQD_U32, group->count, .data = group->columns->codes}};
    subtask->gpus[ROLE_INVERSE] = scratch_gpu(ctx);
    TRY(take_texts(ctx, subtask));
    return start(ctx, subtask, 1.0 / (coding->column_count - coding->next + 2));
}

uniqd_status run_on_texts(const struct step_context *ctx) {
    struct subtask *subtask = new_subtask(ctx);
    TRY(take_texts(ctx, subtask));
    return start(ctx, subtask, 1);
}

static struct key_column number_column(const struct task *task, struct logical_column column) {
    const uniqd_array *zip = &task->job->input;
    const struct operand values = task_child(task, ROLE_INPUT, column.values);
    const struct member member = {.type = (uint8_t)zip->record->fields[column.values].type};
    struct key_column key = {.numbers = {values.data, values.stride, values.size},
                             .field = field_of(member, task->job->equality == UNIQD_BITWISE),
                             .is_bits = zip->children[column.values].type == UNIQD_BITS};
    if (column.missing == NO_FIELD) return key;
    key.texts.missing = (const uint8_t *)task_child(task, ROLE_INPUT, column.missing).data;
    key.texts.missing_is_bits = zip->children[column.missing].type == UNIQD_BITS;
    return key;
}

uniqd_status run_on_columns(const struct step_context *ctx) {
    struct coding *coding = coding_of(ctx);
    struct subtask *subtask = new_subtask(ctx);
    uint32_t count = 0;
    uint64_t bytes = 0;
    FOR_EACH_COLUMN (column, ctx->task->job->input.record) {
        struct key_column *key = &coding->key_columns[count++];
        if (column.offsets == NO_FIELD) *key = number_column(ctx->task, column);
        bytes += key->texts.size + ctx->task->length * key->numbers.size;
    }
    subtask->key_columns = coding->key_columns;
    subtask->key_column_count = count;
    TRY(take_texts(ctx, subtask));
    subtask->job.input.length = bytes; /* which sizes its steps; it is never read */
    return start(ctx, subtask, 1);
}

/* Gives the subtask's zip children of its own, where every code is 0. */
static void take_children(const struct step_context *ctx, struct subtask *subtask, enum role role) {
    struct coding *coding = coding_of(ctx);
    uniqd_array *zip = job_field(&subtask->job, role);
    const uint32_t before = job_children_before(&subtask->job, role);
    for (uint32_t i = 0; i < array_child_count(zip); i++) {
        const bool is_text = zip->record->fields[i].type == UNIQD_TEXT;
        const uniqd_array zeros = {UNIQD_U32, zip->length, .data = coding->zero_code,
                                   .stride = UNIQD_BROADCAST};
        coding->children[before + i] = is_text ? zeros : zip->children[i];
        coding->child_gpus[before + i] =
            is_text ? scratch_gpu(ctx) : task_child(ctx->task, role, i).gpu;
    }
    if (zip->children) zip->children = coding->children + before;
}

uniqd_status run_on_codes(const struct step_context *ctx) {
    struct coding *coding = coding_of(ctx);
    TRY(plan_scratch(ctx, sizeof *coding->zero_code, true, &coding->zero_code));
    struct subtask *subtask = new_subtask(ctx);
    subtask->child_gpus = coding->child_gpus;
    FOR_EACH_ROLE_IN (role, ctx->task->roles) take_children(ctx, subtask, role);
    for (uint32_t i = 1; i < coding->column_count; i++) {
        const struct text_column *column = &coding->columns[i];
        const uint32_t child =
            job_children_before(&subtask->job, column->role) + column->fields.values;
        if (column->codes)
            coding->children[child] =
                (uniqd_array){UNIQD_U32, column->count, .data = column->codes};
    }
    return start(ctx, subtask, 1);
}
