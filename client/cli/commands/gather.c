#include "client/cli/commands/gather.h"

#include "client/cli/commands/run.h"
#include "client/files/arrays/fetch.h"
#include "client/files/arrays/take.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

/* With rows, the job's indices count from the start of their own. */
static uniqd_status gather_elements(const struct invocation *call, const uniqd_job *job,
                                    const struct array *indices, struct answer_column *column,
                                    uniqd_error *err) {
    const struct answer_column *offsets = answer_column(&call->answer, ROLE_OUTPUT_OFFSETS);
    const uint64_t *relative = (const uint64_t *)indices->data, count = indices->length;
    if (!offsets) return array_take(column->source, relative, count, &column->array, err);
    struct mapping memory;
    TRY(memory_reserve(count * sizeof(uint64_t), &memory, err));
    uint64_t *absolute = (uint64_t *)memory.start;
    for (uint64_t i = 0, row = 0; i < count; i++) {
        while (array_number(&offsets->array, row + 1) <= i) row++;
        absolute[i] = run_row_start(call, job, row) + relative[i];
    }
    const uniqd_status status = array_take(column->source, absolute, count, &column->array, err);
    memory_release(&memory);
    return status;
}

/* Whole rows */

static uniqd_status find_edges(const struct invocation *call, const uniqd_job *job,
                               const struct array *rows, struct array *edges, uniqd_error *err) {
    *edges = (struct array){.length = rows->length + 1};
    TRY(layout_of_number(UNIQD_I64, &edges->layout, err));
    TRY(array_reserve(edges, err));
    uint64_t *ends = (uint64_t *)edges->memory.start + 1;
    for (uint64_t i = 0, end = 0; i < rows->length; i++)
        ends[i] = end += run_row_length(call, job, array_number(rows, i));
    return UNIQD_OK;
}

static uniqd_status take_rows(const struct invocation *call, const uniqd_job *job,
                              const struct array *rows, const struct array *edges,
                              struct array *out, uniqd_error *err) {
    const uint64_t count = array_number(edges, rows->length);
    struct mapping memory;
    TRY(memory_reserve(count * sizeof(uint64_t), &memory, err));
    uint64_t *indices = (uint64_t *)memory.start;
    for (uint64_t i = 0, taken = 0; i < rows->length; i++)
        for (uint64_t at = run_row_start(call, job, array_number(rows, i));
             taken < array_number(edges, i + 1);)
            indices[taken++] = at++;
    const uniqd_status status = array_take(&call->inputs[INPUT_A], indices, count, out, err);
    memory_release(&memory);
    return status;
}

static uniqd_status copy_rows(const struct invocation *call, const uniqd_job *job,
                              const struct array *rows, const struct array *edges,
                              struct array *out, uniqd_error *err) {
    const struct array *input = &call->inputs[INPUT_A];
    if (input->columns) return take_rows(call, job, rows, edges, out, err);
    out->length = array_number(edges, rows->length);
    TRY(layout_copy(&input->layout, false, &out->layout, err));
    TRY(array_reserve(out, err));
    char *to = out->memory.start;
    for (uint64_t i = 0; i < rows->length; i++) {
        const uint64_t row = array_number(rows, i), length = run_row_length(call, job, row);
        const char *from = input->data + run_row_start(call, job, row) * input->stride;
        if (input->stride == out->stride) to = mempcpy(to, from, length * out->stride);
        else
            for (uint64_t j = 0; j < length; j++)
                to = mempcpy(to, from + j * input->stride, out->stride);
    }
    return memory_check_file(input->data, err);
}

/* The rows by the axes that lie within one. Ragged ones have no shape, and nor have too many axes.
 */
static struct array_shape shape_of_rows(const struct invocation *call, uint64_t rows) {
    const struct array_shape *whole = &call->inputs[INPUT_A].shape;
    const unsigned outer = (unsigned)args_row_axes(&call->args, whole->rank);
    if (call->args.given[OPTION_OFFSETS] || whole->rank - outer == MAX_AXES)
        return (struct array_shape){0};
    struct array_shape shape = {1, {rows}};
    for (unsigned axis = outer; axis < whole->rank; axis++)
        shape.axes[shape.rank++] = whole->axes[axis];
    return shape;
}

static uniqd_status gather_rows(struct invocation *call, const uniqd_job *job,
                                const struct array *rows, struct answer_column *values,
                                uniqd_error *err) {
    struct answer *answer = &call->answer;
    /* Indices count rows, so their positions are along the outer axes. */
    answer->shape.rank = call->args.given[OPTION_OFFSETS]
                             ? 1
                             : (unsigned)args_row_axes(&call->args, answer->shape.rank);
    TRY(find_edges(call, job, rows, &values->edges, err));
    TRY(copy_rows(call, job, rows, &values->edges, &values->array, err));
    values->array.shape = shape_of_rows(call, rows->length);
    return UNIQD_OK;
}

uniqd_status gather_columns(struct invocation *call, const uniqd_job *job, uniqd_error *err) {
    struct answer *answer = &call->answer;
    for (unsigned i = 0; i < answer->column_count; i++) {
        struct answer_column *column = &answer->columns[i];
        if (!column->source) continue;
        const struct array *indices = &answer_column(answer, ROLE_INDICES)->array;
        TRY(array_fetch(column->source, err));
        if (job->whole_rows) TRY(gather_rows(call, job, indices, column, err));
        else TRY(gather_elements(call, job, indices, column, err));
        column->source = NULL; /* which a member's answer outlives */
    }
    return UNIQD_OK;
}
