#include "client/cli/commands/listing.h"

#include "client/cli/commands/run.h"
#include "client/cli/commands/top.h"
#include "client/cli/formats/save.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

enum { LINES_ON_A_TERMINAL = 20 };

static const enum role column_order[] = {
    ROLE_ROW_EQUAL, ROLE_ROW_COUNTS, ROLE_ROW_INDICES, ROLE_OUTPUT,         ROLE_COUNTS,
    ROLE_INDICES,   ROLE_CARRIED,    ROLE_INVERSE,     ROLE_OUTPUT_OFFSETS,
};

static uniqd_status add_columns(struct invocation *call, unsigned roles, uniqd_error *err) {
    const struct array *const sources[ROLE_COUNT] = {
        [ROLE_OUTPUT] = &call->inputs[INPUT_A], [ROLE_CARRIED] = &call->inputs[INPUT_CARRY]};
    struct answer *answer = &call->answer;
    answer->listed = EXTENT_ROWS;
    answer->shape = call->inputs[INPUT_A].shape;
    answer->order = call->args.order;
    for (size_t i = 0; i < COUNT_OF(column_order); i++) {
        const enum role role = column_order[i];
        const enum extent extent = role_extent(role);
        const bool needs_rows = extent == EXTENT_ROWS || extent == EXTENT_ROW_EDGES;
        if (!(roles >> role & 1) || (needs_rows && !args_has_rows(&call->args))) continue;
        TRY(answer_add_column(answer, role, sources[role], err));
        if (extent == EXTENT_KEPT) answer->listed = EXTENT_KEPT;
    }
    return UNIQD_OK;
}

static uint64_t most_to_list(const struct invocation *call) {
    const struct cli_args *args = &call->args;
    if (args->given[OPTION_LIMIT]) return args->limit;
    if (args->given[OPTION_OUTPUT]) return 0;
    const bool is_bounded = args->top && !args_has_rows(args);
    return call->style == STYLE_HUMAN && !is_bounded ? LINES_ON_A_TERMINAL : UINT64_MAX;
}

/* --limit truncates the listed columns and the inverse. Beside compacted values, per-row columns
 * stay whole. */
static void decide_what_to_show(struct invocation *call) {
    const struct cli_args *args = &call->args;
    struct answer *answer = &call->answer;
    const uint64_t most = most_to_list(call);
    answer->has_listing = most || args->given[OPTION_LIMIT];
    bool truncated = false;
    for (unsigned i = 0; i < answer->column_count; i++) {
        struct answer_column *column = &answer->columns[i];
        const enum extent extent = column_extent(column);
        const bool is_cut =
            answer->has_listing && (extent == answer->listed || extent == EXTENT_ELEMENTS);
        const uint64_t length =
            extent == EXTENT_KEPT && !args->top ? call->result.count : column->array.length;
        column->is_listed = answer->has_listing || extent == EXTENT_ROWS;
        column->shown = is_cut ? MIN(column->array.length, most) : column->array.length;
        truncated |= column->shown < length;
        if (extent == answer->listed) answer->listable = length;
    }
    if (answer->has_listing && (answer->listed == EXTENT_KEPT || args->given[OPTION_LIMIT]))
        add_property(&answer->properties, (struct property){"truncated", PROPERTY_BOOL,
                                                            .number = truncated, .detail = true});
}

/* Saving may replace an array, and the columns may yet be listed, so it is given views of them. */
static uniqd_status save_columns(const char *path, const struct saved *columns, unsigned count,
                                 uniqd_error *err) {
    struct array views[ROLE_COUNT];
    struct saved items[ROLE_COUNT] = {0};
    uniqd_status status = UNIQD_OK;
    unsigned made = 0;
    for (; made < count && status == UNIQD_OK; made++) {
        const struct array *array = columns[made].array;
        views[made] =
            (struct array){array->name, .shape = {1, {array->length}}, .length = array->length,
                           .stride = array->stride, .data = array->data};
        items[made] = (struct saved){columns[made].name, &views[made]};
        status = layout_copy(&array->layout, false, &views[made].layout, err);
    }
    if (status == UNIQD_OK) status = save_arrays(path, items, count, err);
    while (made) array_release(&views[--made]);
    return status;
}

uniqd_status listing_run(struct invocation *call, uniqd_job *job, unsigned roles,
                         uniqd_error *err) {
    TRY(add_columns(call, roles, err));
    if (!call->answer.column_count) return run_job(call, job, err);
    const char *path = call->args.given[OPTION_OUTPUT];
    struct saved items[ROLE_COUNT] = {0};
    const unsigned count = call->answer.column_count;
    for (unsigned i = 0; i < count; i++)
        items[i] = (struct saved){call->answer.columns[i].key, &call->answer.columns[i].array};
    if (path) TRY(save_check_count(path, items, count, err));
    const uint64_t most = path ? UINT64_MAX : most_to_list(call);
    if (call->args.top) TRY(top_run(call, job, err));
    else TRY(run_into_columns(call, job, call->answer.listed == EXTENT_KEPT ? most : 0, err));
    decide_what_to_show(call);
    return path ? save_columns(path, items, count, err) : UNIQD_OK;
}
