#include "client/cli/commands/sorting.h"

#include "kernels/passes/hash_reading.h"
#include "proto/util/base.h"

bool sorting_is_deferred(const struct invocation *call) {
    const struct cli_args *args = &call->args;
    const struct layout *layout = &call->inputs[INPUT_A].layout;
    if (!args->top || !layout_text_count(layout) || args_has_rows(args) ||
        args_any_of(args, WITH(UNSORTED) | WITH(COUNT) | WITH(INVERSE) | WITH(WHOLE_ROWS) |
                              WITH(BITWISE)))
        return false;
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
