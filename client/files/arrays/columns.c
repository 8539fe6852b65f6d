#include "client/files/arrays/columns.h"

#include <stdlib.h>

#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

static uniqd_status append(struct array *array, struct field field,
                           const struct array_column *column, uniqd_error *err) {
    const unsigned count = array->layout.count;
    if (!(count & (count - 1))) { /* the capacity doubles at each power of two */
        struct array_column *grown = reallocarray(array->columns, MAX(2 * count, 1), sizeof *grown);
        if (!grown) return error_set(err, UNIQD_E_NOMEM, "no memory for its columns");
        array->columns = grown;
    }
    field.bytes = column->offsets.view.type ? 0 : type_size(field.type) * MAX(field.count, 1);
    TRY(layout_add(&array->layout, field, err));
    array->columns[count] = *column;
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
