#include "client/cli/commands/saving.h"

#include "client/cli/formats/save.h"
#include "client/cli/output/csv.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

static bool is_csv(const char *path) { return text_ends_with(path, ".csv"); }

uniqd_status save_in_format(const char *path, const struct saved *items, unsigned count,
                            uniqd_error *err) {
    return (is_csv(path) ? csv_save : save_arrays)(path, items, count, err);
}

static bool has_ragged_rows(const struct cli_args *args) {
    return args->given[OPTION_WHOLE_ROWS] && args->given[OPTION_OFFSETS];
}

static unsigned list_all(const struct invocation *call, struct saved *items) {
    const struct answer *answer = &call->answer;
    unsigned count = 0;
    for (; count < answer->column_count - answer->hides_last_column; count++)
        items[count] = (struct saved){answer->columns[count].key, &answer->columns[count].array};
    if (has_ragged_rows(&call->args))
        items[count++] = (struct saved){"offsets", &answer->columns->edges};
    return count;
}

uniqd_status saving_check(struct invocation *call, uniqd_error *err) {
    const struct cli_args *args = &call->args;
    const char *path = args->given[OPTION_OUTPUT];
    if (is_csv(path) && (args->given[OPTION_INVERSE] || has_ragged_rows(args)))
        return error_set(err, UNIQD_E_INVALID,
                         "a .csv file holds one table, in which %s; end the name in .npz",
                         has_ragged_rows(args) ? "rows have one length" : "--inverse has no place");
    struct saved items[ROLE_COUNT];
    return save_check_count(path, items, list_all(call, items), err);
}

/* For each kept value, the number of its row. */
static uniqd_status number_rows(const struct answer_column *offsets, struct array *out,
                                uniqd_error *err) {
    out->length = array_number(&offsets->array, offsets->array.length - 1);
    TRY(layout_of_number(UNIQD_I64, &out->layout, err));
    TRY(array_reserve(out, err));
    for (uint64_t line = 0; line < out->length; line++)
        ((uint64_t *)out->memory.start)[line] = column_row_of(offsets, line);
    return UNIQD_OK;
}

/* A table has what a pipe would get: the listed columns, after the number of a row. */
static uniqd_status list_table(const struct answer *answer, struct array *rows, struct saved *items,
                               unsigned *count, uniqd_error *err) {
    const struct answer_column *offsets = answer_column(answer, ROLE_OUTPUT_OFFSETS);
    *count = 0;
    if (offsets && answer->listed == EXTENT_KEPT) {
        TRY(number_rows(offsets, rows, err));
        items[(*count)++] = (struct saved){"row", rows};
    }
    for (unsigned i = 0; i < answer->column_count; i++)
        if (column_extent(&answer->columns[i]) == answer->listed)
            items[(*count)++] = (struct saved){answer->columns[i].key, &answer->columns[i].array};
    return UNIQD_OK;
}

/* Saving may replace an array, and the columns may yet be listed, so it is given views of them. */
static uniqd_status save_views(const char *path, const struct saved *items, unsigned count,
                               uniqd_error *err) {
    struct array views[ROLE_COUNT];
    struct saved viewed[ROLE_COUNT];
    uniqd_status status = UNIQD_OK;
    unsigned made = 0;
    for (; made < count && status == UNIQD_OK; made++) {
        const struct array *array = items[made].array;
        status = array_borrow(array, &views[made], err);
        if (array->shape.rank < 2) views[made].shape = (struct array_shape){1, {array->length}};
        viewed[made] = (struct saved){items[made].name, &views[made]};
    }
    if (status == UNIQD_OK) status = save_in_format(path, viewed, count, err);
    while (made) array_release(&views[--made]);
    return status;
}

uniqd_status saving_run(struct invocation *call, uniqd_error *err) {
    const char *path = call->args.given[OPTION_OUTPUT];
    struct saved items[ROLE_COUNT];
    unsigned count = list_all(call, items);
    struct array rows = {0};
    uniqd_status status =
        is_csv(path) ? list_table(&call->answer, &rows, items, &count, err) : UNIQD_OK;
    if (status == UNIQD_OK) status = save_views(path, items, count, err);
    array_release(&rows);
    return status;
}
