/* Codes tell texts apart only as far as the job can see, so most need no table of all the texts. */
#include "kernels/text/coding.h"

#include "kernels/text/loading.h"
#include "kernels/text/probing.h"
#include "kernels/text/subtasks.h"

enum { CODED_ROLES = ROLE_BIT(INPUT) | ROLE_BIT(OTHER) | ROLE_BIT(SET) };

enum coding_route {
    WITHOUT_CODES, /* distinct of one column is whole_rows */
    ROW_BY_ROW,    /* nor does one of several need codes, if the CPU can hash them where they lie */
    COLUMN_BY_COLUMN,
    PAIR_BY_PAIR,
    AGAINST_SET,
    AGAINST_LITERALS,
    ALL_TOGETHER, /* after the literals, so that literal k gets code k */
};

static bool is_uncoded(const uniqd_array *zip, uint32_t field) {
    return zip->record->fields[field].type == UNIQD_TEXT && zip->children[field].type == UNIQD_U8;
}

bool job_needs_coding(const uniqd_job *job) {
    FOR_EACH_ROLE_IN (role, CODED_ROLES) {
        const uniqd_array *array = job_array(job, role);
        for (uint32_t i = 0; array && array_is_zip(array) && i < array_child_count(array); i++)
            if (is_uncoded(array, i)) return true;
    }
    return false;
}

uint64_t coding_bytes(const struct task *task) {
    uint64_t bytes = MIN(task->length, MAX_ARRAY_BYTES) * SCATTERED_BYTES;
    FOR_EACH_ROLE_IN (role, task->roles & CODED_ROLES)
        bytes += array_total_bytes(job_array(task->job, role));
    return MIN(bytes, MAX_ARRAY_BYTES);
}

static bool is_one_column(const uniqd_array *zip) {
    const struct logical_column column = column_at(zip->record, 0);
    return column.end == zip->record->field_count &&
           (column.missing == NO_FIELD || array_is_packed(&zip->children[column.missing]));
}

static bool can_hash_rows(const struct task *task) {
    enum { MAX_TEXT_COLUMNS = MAX_SCRATCH_BLOCKS / 2 }; /* each may keep two copies */
    const uniqd_job *job = task->job;
    const uniqd_array *zip = &job->input;
    if (task->backend->is_gpu || job->equality == UNIQD_NANS_UNEQUAL) return false;
    for (uint32_t i = 0; i < array_child_count(zip); i++)
        if (task_child(task, ROLE_INPUT, i).gpu) return false;
    unsigned texts = 0;
    FOR_EACH_COLUMN (column, zip->record) {
        const uniqd_field *field = &zip->record->fields[column.values];
        if (field->count > 1 || type_is_complex(field->type)) return false;
        if (column.missing != NO_FIELD && !array_is_packed(&zip->children[column.missing]))
            return false;
        texts += column.offsets != NO_FIELD;
    }
    return texts <= MAX_TEXT_COLUMNS;
}

static enum coding_route route_of_distinct(const struct task *task) {
    if (job_has_rows(task->job)) return COLUMN_BY_COLUMN;
    if (is_one_column(&task->job->input)) return WITHOUT_CODES;
    return can_hash_rows(task) ? ROW_BY_ROW : COLUMN_BY_COLUMN;
}

static enum coding_route route_of(const struct task *task) {
    const uniqd_job *job = task->job;
    if (job_array(job, ROLE_SET)) return AGAINST_SET;
    if (job->operation == UNIQD_OP_DISTINCT) return route_of_distinct(task);
    if (job->predicate.text)
        return program_text_use(task->predicate.program).compares_columns ? ALL_TOGETHER
                                                                          : AGAINST_LITERALS;
    switch (operation_of(job)->source) {
    case SOURCE_ELEMENT: return AGAINST_LITERALS;
    case SOURCE_PAIR: return PAIR_BY_PAIR;
    default: return COLUMN_BY_COLUMN;
    }
}

/* The phases */

static phase allocate_codes, begin, keep_column, next_column, next_pair, next_probe, load_partner,
    finish;

static phase *const opening[] = {allocate_codes, begin, NULL};
static phase *const closing[] = {finish, run_on_codes, NULL};
static phase *const without_codes[] = {run_on_texts, NULL};
static phase *const keeping[] = {keep_column, run_on_columns, NULL};
static phase *const numbering[] = {number_first_group, next_column, NULL};
static phase *const of_literals[] = {insert_first_group, next_probe, NULL};
static phase *const probing[] = {code_second_group, next_probe, NULL};
static phase *const of_set[] = {insert_first_group, code_first_group, load_partner, NULL};
static phase *const probing_set[] = {code_second_group, next_pair, NULL};
static phase *const of_pair[] = {load_partner, NULL};
static phase *const comparing[] = {compare_groups, next_pair, NULL};

static bool gets_codes(const struct text_column *column, enum coding_route route) {
    if (column->role == ROLE_COUNT) return route == ALL_TOGETHER;
    if (route == WITHOUT_CODES || route == ROW_BY_ROW) return false;
    return route != PAIR_BY_PAIR || column->role == ROLE_OTHER;
}

static uint64_t codes_bytes(const struct coding *coding, enum coding_route route) {
    uint64_t count = 0;
    for (uint32_t i = 0; i < coding->column_count; i++)
        if (gets_codes(&coding->columns[i], route)) count += coding->columns[i].count;
    return count * sizeof *coding->codes;
}

/* End to end, as one inverse writes them. */
static uniqd_status allocate_codes(const struct step_context *ctx) {
    struct coding *coding = coding_of(ctx);
    const enum coding_route route = route_of(ctx->task);
    if (!codes_bytes(coding, route)) return plan_next_phase(ctx->plan);
    TRY(plan_scratch(ctx, codes_bytes(coding, route), false, &coding->codes));
    uint32_t *codes = coding->codes;
    for (uint32_t i = 0; i < coding->column_count; i++) {
        if (!gets_codes(&coding->columns[i], route)) continue;
        coding->columns[i].codes = codes;
        codes += coding->columns[i].count;
    }
    return plan_next_phase(ctx->plan);
}

static uniqd_status begin(const struct step_context *ctx) {
    struct coding *coding = coding_of(ctx);
    struct text_group *group = coding->groups;
    ctx->plan->passes_left = 8.0 * coding->column_count;
    if (coding->column_count == 1) return plan_switch(ctx->plan, closing);
    switch (route_of(ctx->task)) {
    case WITHOUT_CODES:
        group->heeds_missing = true;
        return load_texts(ctx, group, coding->columns + 1, 1, without_codes);
    case ROW_BY_ROW:
        group->heeds_missing = true;
        return load_texts(ctx, group, &coding->columns[coding->next++], 1, keeping);
    case COLUMN_BY_COLUMN: return next_column(ctx);
    case AGAINST_LITERALS: return load_texts(ctx, group, coding->columns, 1, of_literals);
    case ALL_TOGETHER:
        coding->next = coding->column_count;
        return load_texts(ctx, group, coding->columns, coding->column_count, numbering);
    default: return next_pair(ctx);
    }
}

static uniqd_status load_next(const struct step_context *ctx, unsigned group, phase *const *then) {
    struct coding *coding = coding_of(ctx);
    if (coding->next == coding->column_count) return plan_switch(ctx->plan, closing);
    return load_texts(ctx, &coding->groups[group], &coding->columns[coding->next++], 1, then);
}

/* Any copies of it stay in the plan's scratch. */
static uniqd_status keep_column(const struct step_context *ctx) {
    struct coding *coding = coding_of(ctx);
    struct text_group *group = coding->groups;
    struct key_column *key = coding->key_columns;
    FOR_EACH_COLUMN (column, ctx->task->job->input.record)
        key += column.values < group->columns->fields.values;
    key->texts = group->texts;
    if (coding->next == coding->column_count) return plan_next_phase(ctx->plan);
    *group = (struct text_group){.heeds_missing = true};
    return load_next(ctx, 0, keeping);
}

static uniqd_status next_column(const struct step_context *ctx) {
    return load_next(ctx, 0, numbering);
}

static uniqd_status next_probe(const struct step_context *ctx) {
    return load_next(ctx, 1, probing);
}

/* The input's next column, or the one that it is compared with. */
static struct text_column *column_of_pair(const struct coding *coding, bool is_of_input) {
    return &coding->columns[coding->next + (is_of_input ? 0 : coding->input_end - 1)];
}

/* The first group is the set's column, or else the input's. */
static uniqd_status next_pair(const struct step_context *ctx) {
    struct coding *coding = coding_of(ctx);
    const bool has_set = job_array(ctx->task->job, ROLE_SET);
    if (coding->next == coding->input_end) return plan_switch(ctx->plan, closing);
    return load_texts(ctx, coding->groups, column_of_pair(coding, !has_set), 1,
                      has_set ? of_set : of_pair);
}

static uniqd_status load_partner(const struct step_context *ctx) {
    struct coding *coding = coding_of(ctx);
    const bool has_set = job_array(ctx->task->job, ROLE_SET);
    struct text_column *column = column_of_pair(coding, has_set);
    coding->next++;
    return load_texts(ctx, coding->groups + 1, column, 1, has_set ? probing_set : comparing);
}

static uniqd_status finish(const struct step_context *ctx) {
    struct coding *coding = coding_of(ctx);
    for (size_t i = 0; i < COUNT_OF(coding->groups); i++) unload_texts(ctx, &coding->groups[i]);
    plan_release(ctx, &coding->probing.table.slots);
    return plan_next_phase(ctx->plan);
}

/* Listing the columns */

/* An expression may name few of a table's columns. */
static bool is_read(const struct task *task, enum role role, const uniqd_field *field) {
    const struct program *program = task->predicate.program;
    if (!task->job->predicate.text) return true;
    const bool is_pair = task->predicate.source == SOURCE_PAIR;
    for (const struct instruction *load = program->instructions;
         load < program->instructions + program->length; load++)
        if (load->opcode == OP_LOAD && (is_pair && load->side == SIDE_B) == (role == ROLE_OTHER) &&
            load->offset < field->offset + type_size(UNIQD_TEXT) &&
            field->offset < load->offset + load->bytes)
            return true;
    return false;
}

static void list_columns(const struct task *task, enum role role, struct coding *coding) {
    const uniqd_array *zip = job_array(task->job, role);
    if (!zip || !array_is_zip(zip) || !task->length) return;
    FOR_EACH_COLUMN (fields, zip->record) {
        if (fields.offsets == NO_FIELD || !is_read(task, role, &zip->record->fields[fields.values]))
            continue;
        coding->columns[coding->column_count++] =
            (struct text_column){role,
                                 fields,
                                 task_child(task, role, fields.values),
                                 task_child(task, role, fields.offsets),
                                 .byte_count = zip->children[fields.values].length,
                                 .count = role == ROLE_SET ? zip->length : task->length};
    }
}

/* In host memory, with room for them and their offsets. */
static struct text_column literal_column(struct text_use use, uint64_t *offsets) {
    char *bytes = (char *)(offsets + use.literal_count + 1);
    offsets[0] = 0;
    for (uint32_t i = 0; i < use.literal_count; i++) {
        const char *literal = use.literals + offsets[i] + i;
        offsets[i + 1] = offsets[i] + strlen(literal);
        memcpy(bytes + offsets[i], literal, offsets[i + 1] - offsets[i]);
    }
    return (struct text_column){
        .role = ROLE_COUNT,
        .bytes = {.data = bytes, .stride = 1, .size = 1},
        .offsets = {.data = (char *)offsets, .stride = sizeof *offsets, .size = sizeof *offsets},
        .byte_count = offsets[use.literal_count],
        .count = use.literal_count};
}

struct plan *coding_plan(const struct task *task) {
    enum { SMALL_SCRATCH = 256 * KIB };
    const struct text_use use = program_text_use(task->predicate.program);
    const size_t children = job_children_before(task->job, ROLE_COUNT), columns = children / 2 + 1;
    struct coding *coding =
        calloc(1, sizeof *coding + columns * sizeof *coding->columns +
                      children * (sizeof *coding->key_columns + sizeof *coding->children +
                                  sizeof(struct backend *)) +
                      (use.literal_count + 1) * sizeof(uint64_t) + use.literal_bytes);
    if (!coding) return NULL;
    coding->columns = (struct text_column *)(coding + 1);
    coding->key_columns = (struct key_column *)(coding->columns + columns);
    coding->children = (uniqd_array *)(coding->key_columns + children);
    coding->child_gpus = (struct backend **)(coding->children + children);
    coding->columns[0] = literal_column(use, (uint64_t *)(coding->child_gpus + children));
    coding->next = coding->column_count = 1;
    list_columns(task, ROLE_INPUT, coding);
    coding->input_end = coding->column_count;
    list_columns(task, ROLE_OTHER, coding);
    list_columns(task, ROLE_SET, coding);
    coding->plan.phases = opening;
    coding->plan.scratch_wanted = SMALL_SCRATCH + codes_bytes(coding, route_of(task));
    return &coding->plan;
}
