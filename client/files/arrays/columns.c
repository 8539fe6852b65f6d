#include "client/files/arrays/columns.h"

#include <stdlib.h>

#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

static uniqd_status append(struct array *array, struct field field,
                           const struct array_column *column, uniqd_error *err) {
    const unsigned count = array->column_count;
    if (!(count & (count - 1))) { /* the capacity doubles at each power of two */
        struct array_column *grown = reallocarray(array->columns, MAX(2 * count, 1), sizeof *grown);
        if (!grown) return error_set(err, UNIQD_E_NOMEM, "no memory for its columns");
        array->columns = grown;
    }
    field.bytes = (uint32_t)type_size(field.type) * MAX(field.count, 1);
    field.big_endian = false;
    field.column = count;
    TRY(layout_add(&array->layout, field, err));
    array->columns[array->column_count++] = *column;
    array->length = shape_length(&array->shape, 0, array->shape.rank);
    return UNIQD_OK;
}

uniqd_status array_add_column(struct array *array, struct field field, struct array_column *column,
                              uniqd_error *err) {
    const uniqd_status status = append(array, field, column, err);
    if (status != UNIQD_OK) array_column_release(column);
    *column = (struct array_column){0};
    return status;
}

uniqd_status array_from_column(struct array *array, struct field field, struct array_column *column,
                               uniqd_error *err) {
    if (column->offsets.view.type || column->missing.view.type)
        return array_add_column(array, field, column, err);
    array->data = column->values.view.data;
    array->memory = column->values.memory;
    *column = (struct array_column){0};
    field.bytes = (uint32_t)type_size(field.type);
    TRY(layout_add(&array->layout, field, err));
    return array_measure(array, err);
}

uniqd_status array_add_array(struct array *array, struct array *part, uniqd_error *err) {
    struct array_column plain = {0}, *column = part->columns ? array_column(part, 0) : &plain;
    if (!part->columns) {
        plain.values = (struct array_part){array_view(part), part->memory};
        plain.values.view.type = part->layout.fields->type;
        plain.values.view.record = NULL;
        if (part->layout.fields->count) plain.values.view.stride = (int64_t)part->stride;
        part->memory = (struct mapping){0};
    }
    if (part->named.client) array->named.client = part->named.client;
    return array_add_column(array, part->layout.fields[0], column, err);
}
