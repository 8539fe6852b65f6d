#include "client/cli/commands/sorting.h"

#include "client/cli/commands/keys.h"
#include "client/cli/commands/run.h"
#include "client/files/arrays/fetch.h"
#include "client/files/arrays/take.h"
#include "kernels/passes/hash_reading.h"
#include "proto/util/error.h"

bool sorting_is_deferred(const struct invocation *call) {
    const struct cli_args *args = &call->args;
    const struct layout *layout = &call->inputs[INPUT_A].layout;
    if (!layout_text_count(layout) || args_has_rows(args) ||
        args_any_of(args, WITH(UNSORTED) | WITH(COUNT) | WITH(INVERSE) | WITH(WHOLE_ROWS) |
                              WITH(BITWISE)))
        return false;
    /* Of one column, the library itself sorts no more than it lists. */
    if (!args->top) return args->min_count > 1 && layout->count > 1;
    for (const struct field *field = layout->fields; field < layout->fields + layout->count;
         field++)
        if (field->count > 1 || type_is_complex(field->type)) return false;
    return true;
}

static int compare_values(const struct field *field, struct cell a, struct cell b) {
    if (!a.start || !b.start) return !a.start - !b.start; /* missing comes last */
    if (field_is_text(field)) {
        const int order = memcmp(a.start, b.start, MIN(cell_bytes(a), cell_bytes(b)));
        return order ? order : (cell_bytes(a) > cell_bytes(b)) - (cell_bytes(a) < cell_bytes(b));
    }
    const struct key_field key = field_of((struct member){.type = (uint8_t)field->type}, false);
    const uint64_t left = ordinal_of(&key, load_number(a.start, key.width));
    const uint64_t right = ordinal_of(&key, load_number(b.start, key.width));
    return (left > right) - (left < right);
}

int sorting_compare(const struct array *array, uint64_t a, uint64_t b) {
    int order = 0;
    for (unsigned i = 0; i < array->layout.count && !order; i++)
        order = compare_values(&array->layout.fields[i], array_value(array, i, a),
                               array_value(array, i, b));
    return order;
}

/* As no two of its values are the same, their first indices in a distinct are their order. */
static uniqd_status find_order(struct invocation *listed, uniqd_equality equality,
                               struct array_part *order, uniqd_error *err) {
    TRY(part_reserve(UNIQD_I64, 0, listed->inputs[INPUT_A].length, order, err));
    uniqd_job job =
        UNIQD_JOB(.operation = UNIQD_OP_DISTINCT, .equality = equality, .indices = order->view);
    TRY(keys_prepare(listed, &job, err));
    TRY(run_prepare(listed, &job, ORDER_C, err));
    return run_job(listed, &job, err);
}

uniqd_status sorting_run(struct invocation *call, uniqd_job *job, uint64_t most, uniqd_error *err) {
    TRY(run_into_columns(call, job, UINT64_MAX, err));
    const struct array *firsts = &answer_column(&call->answer, ROLE_INDICES)->array;
    if (!firsts->length) return UNIQD_OK;
    TRY(array_fetch(&call->inputs[INPUT_A], err));
    struct invocation listed = {call->args, .client = call->client};
    struct array_part order = {0};
    uniqd_status status = array_take(&call->inputs[INPUT_A], (const uint64_t *)firsts->data,
                                     firsts->length, &listed.inputs[INPUT_A], err);
    if (status == UNIQD_OK) status = find_order(&listed, job->equality, &order, err);
    if (status == UNIQD_OK)
        status = answer_keep_lines(&call->answer, order.view.data, MIN(firsts->length, most), err);
    memory_release(&order.memory);
    array_release(&listed.keys);
    array_release(&listed.inputs[INPUT_A]);
    return status;
}
