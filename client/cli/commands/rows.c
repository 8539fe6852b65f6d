#include "client/cli/commands/rows.h"

#include "client/cli/arrays/arrange.h"
#include "client/cli/capacity.h"
#include "proto/util/error.h"

static uniqd_status use_offsets(struct array *offsets, uniqd_job *job, uniqd_error *err) {
    if (offsets->shape.rank != 1)
        return error_set(err, UNIQD_E_INVALID, "--offsets takes a 1-D array, but %s is %u-D",
                         offsets->name.text, offsets->shape.rank);
    if (layout_is_coded(&offsets->layout))
        return error_set(err, UNIQD_E_INVALID, "--offsets takes integers, but %s is text",
                         offsets->name.text);
    if (!offsets->length)
        return error_set(err, UNIQD_E_INVALID, "--offsets needs at least a 0, but %s is empty",
                         offsets->name.text);
    TRY(array_fetch(offsets, err));
    TRY(array_arrange(offsets, ORDER_C, err));
    job->offsets = array_view(offsets);
    return UNIQD_OK;
}

/* A row length of 0 means no rows to the library, so empty rows go as offsets that are all 0. */
static uniqd_status use_empty_rows(struct array *offsets, uint64_t rows, uniqd_job *job,
                                   uniqd_error *err) {
    *offsets =
        (struct array){.shape = {1, {rows + 1}}, .length = rows + 1, .stride = sizeof(int64_t)};
    TRY(layout_of_number(UNIQD_I64, &offsets->layout, err));
    TRY(array_reserve(offsets, err));
    return use_offsets(offsets, job, err);
}

uniqd_status rows_set(struct invocation *call, uniqd_job *job, uniqd_error *err) {
    const struct request *request = &call->request;
    struct array *offsets = &call->inputs[SOURCE_OFFSETS];
    if (request->given[OPTION_OFFSETS]) return use_offsets(offsets, job, err);
    if (!request->given[OPTION_ROWS]) return UNIQD_OK;

    const struct array *input = &call->inputs[SOURCE_A];
    const unsigned rank = input->shape.rank;
    const uint64_t axes = *request->given[OPTION_ROWS] ? request->row_axes : rank - (rank > 0);
    if (axes > rank)
        return error_set(err, UNIQD_E_INVALID, "--rows=%s names more axes than the %u of %s",
                         text_shortened(request->given[OPTION_ROWS]).text, rank, input->name.text);
    const uint64_t rows = shape_length(&input->shape, 0, (unsigned)axes);
    if (rows > capacity_installed() / sizeof(int64_t))
        return error_set(err, UNIQD_E_LIMIT, "%s has %s, more than memory holds the answers for",
                         input->name.text, text_counted(rows, "row").text);
    if (!input->length) return use_empty_rows(offsets, rows, job, err);
    job->row_length = shape_length(&input->shape, (unsigned)axes, rank);
    return UNIQD_OK;
}

static uint64_t length_of_row(const struct invocation *call, const uniqd_job *job, uint64_t row) {
    const struct array *offsets = &call->inputs[SOURCE_OFFSETS];
    if (job->row_length) return job->row_length;
    return array_number(offsets, row + 1) - array_number(offsets, row);
}

void rows_mark_misses(const struct invocation *call, const uniqd_job *job) {
    const struct answer_column *column = answer_column(&call->answer, ROLE_ROW_INDICES);
    if (!column) return;
    int64_t *indices = column_numbers(column);
    for (uint64_t row = 0; row < column->array.length; row++)
        if ((uint64_t)indices[row] >= length_of_row(call, job, row)) indices[row] = -1;
}
