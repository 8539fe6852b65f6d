#include "client/cli/commands/whole_rows.h"

#include "client/cli/commands/run.h"
#include "client/files/arrays/arrange.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

uniqd_status whole_rows_add_column(struct answer *answer, uniqd_error *err) {
    TRY(answer_add_column(answer, ROLE_OUTPUT, NULL, err));
    answer->columns->filled_as = ROLE_INDICES;
    return UNIQD_OK;
}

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

static uniqd_status copy_rows(struct invocation *call, const uniqd_job *job,
                              const struct array *rows, const struct array *edges,
                              struct array *out, uniqd_error *err) {
    struct array *input = &call->inputs[INPUT_A];
    TRY(array_fetch(input, err));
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

uniqd_status whole_rows_gather(struct invocation *call, const uniqd_job *job, uniqd_error *err) {
    struct answer *answer = &call->answer;
    struct answer_column *values = answer->columns;
    /* Indices count rows, so their positions are along the outer axes. */
    answer->shape.rank = call->args.given[OPTION_OFFSETS]
                             ? 1
                             : (unsigned)args_row_axes(&call->args, answer->shape.rank);
    /* A column of --first has taken the same role in the job. */
    const struct answer_column *first = answer_column(answer, ROLE_INDICES);
    const struct array *rows = first ? &first->array : &values->array;
    struct array gathered = {values->array.name, .shape = shape_of_rows(call, rows->length)};
    TRY(find_edges(call, job, rows, &values->edges, err));
    const uniqd_status status = copy_rows(call, job, rows, &values->edges, &gathered, err);
    array_release(&values->array);
    values->array = gathered;
    return status;
}
