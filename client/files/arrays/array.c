#include "client/files/arrays/array.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "proto/model/array.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

uint64_t shape_length(const struct array_shape *shape, unsigned first, unsigned end) {
    uint64_t length = 1;
    /* A later axis of length 0 makes any product right again. */
    for (unsigned axis = first; axis < end; axis++)
        if (__builtin_mul_overflow(length, shape->axes[axis], &length)) length = UINT64_MAX;
    return length;
}

struct short_text shape_text(const struct array_shape *shape) {
    struct short_text out = {"("};
    size_t used = 1;
    for (unsigned axis = 0; axis < shape->rank; axis++) {
        const bool fits = used + sizeof ", 18446744073709551615, ...)" < sizeof out.text;
        if (!fits) {
            stpcpy(out.text + used, ", ...)");
            return out;
        }
        used += (size_t)sprintf(out.text + used, "%s%" PRIu64, axis ? ", " : "", shape->axes[axis]);
    }
    stpcpy(out.text + used, shape->rank == 1 ? ",)" : ")");
    return out;
}

bool shapes_match(const struct array_shape *a, const struct array_shape *b) {
    return a->rank == b->rank && memcmp(a->axes, b->axes, a->rank * sizeof a->axes[0]) == 0;
}

unsigned shape_nth_fastest(const struct array_shape *shape, enum order order, unsigned n) {
    return order == ORDER_F ? n : shape->rank - 1 - n;
}

struct array_shape shape_locate(const struct array_shape *shape, enum order order, uint64_t index) {
    struct array_shape position = {.rank = shape->rank};
    for (unsigned n = 0; n < shape->rank; n++) {
        const unsigned axis = shape_nth_fastest(shape, order, n);
        position.axes[axis] = index % shape->axes[axis];
        index /= shape->axes[axis];
    }
    return position;
}

bool array_lies_in(const struct array *array, enum order order) {
    unsigned long_axes = 0;
    for (unsigned axis = 0; axis < array->shape.rank; axis++)
        long_axes += array->shape.axes[axis] > 1;
    return array->order == order || !array->length || long_axes < 2;
}

static uint64_t bytes_apart(const struct array *array) {
    uint64_t bytes = 0;
    for (unsigned i = 0; i < array->layout.count; i++) {
        const struct array_column *column = array_column(array, i);
        const uniqd_array *offsets = &column->offsets.view;
        bytes += column->missing.view.length +
                 (offsets->type ? column->values.view.length + array_bytes(offsets)
                                : array->length * array->layout.fields[i].bytes);
    }
    return bytes;
}

uint64_t array_data_bytes(const struct array *array) {
    if (array->columns) return bytes_apart(array);
    const unsigned bits = array->layout.count ? array->layout.fields->bits : 0;
    return bits ? array->length * bits / 8 : array->length * array->layout.size;
}

uniqd_status array_measure(struct array *array, uniqd_error *err) {
    array->stride = array->layout.size;
    array->length = shape_length(&array->shape, 0, array->shape.rank);
    if (array->length <= MAX_ARRAY_BYTES / MAX(array->stride, 1)) return UNIQD_OK;
    return error_set(err, UNIQD_E_LIMIT, "its header promises more than the limit of %s of data",
                     text_bytes(MAX_ARRAY_BYTES).text);
}

void array_skip(struct array *array, uint64_t bytes) {
    if (!array->length) return;
    if (array->named.reference) array->named.offset += bytes;
    else if (array->data) array->data += bytes;
}

static uniqd_status pick_column(struct array *array, const char *number, uniqd_error *err) {
    if (array->shape.rank != 2)
        return error_set(err, UNIQD_E_INVALID, "it is %u-D, and only a 2-D array has a column %s",
                         array->shape.rank, text_shortened(number).text);
    if (array->columns)
        return error_set(err, UNIQD_E_INVALID,
                         "it has text or missing values, so it can be used only whole");
    const uint64_t column = strtoull(number, NULL, 10);
    const uint64_t rows = array->shape.axes[0], columns = array->shape.axes[1];
    if (column >= columns)
        return error_set(err, UNIQD_E_INVALID, "it has no column %s, but %s, numbered from 0",
                         text_shortened(number).text, text_counted(columns, "column").text);
    array_skip(array, column * (array->order == ORDER_F ? rows : 1) * array->stride);
    if (array->order == ORDER_C) array->stride *= columns;
    array->shape = (struct array_shape){1, {rows}};
    array->length = rows;
    array->order = ORDER_C;
    return UNIQD_OK;
}

uniqd_status array_pick(struct array *array, const char *selector, uniqd_error *err) {
    if (!array->layout.is_record && text_is_digits(selector))
        return pick_column(array, selector, err);
    uint32_t skipped;
    TRY(layout_pick(&array->layout, selector, &skipped, err));
    array_skip(array, skipped);
    return UNIQD_OK;
}

static uniqd_status describe_zip(struct array *array, uniqd_error *err) {
    const struct layout *layout = &array->layout;
    uniqd_column columns[UNIQD_MAX_FIELDS];
    uniqd_field items[UNIQD_MAX_FIELDS];
    uniqd_record records[UNIQD_MAX_FIELDS];
    for (unsigned i = 0; i < layout->count; i++) {
        const struct field *field = &layout->fields[i];
        const struct array_column *column = array_column(array, i);
        const bool has_name = layout->is_record && layout_field_named(layout, field->name) == field;
        columns[i] =
            (uniqd_column){has_name ? layout->described[i].name : NULL, column->values.view,
                           column->offsets.view, column->missing.view};
        if (!field->count) continue;
        items[i] = (uniqd_field){.type = field->type, .count = field->count};
        records[i] = (uniqd_record){field->bytes, 1, &items[i]};
        columns[i].values.type = UNIQD_RECORD;
        columns[i].values.record = &records[i];
    }
    uniqd_zip_free(array->zip);
    array->zip = (uniqd_array){0};
    return uniqd_zip_columns(columns, layout->count, array->length, &array->zip, err);
}

uniqd_status array_describe(struct array *array, uniqd_error *err) {
    uniqd_status status = layout_describe(&array->layout, err);
    if (status == UNIQD_OK && array->columns) status = describe_zip(array, err);
    return prefix_error(array->name.text, status, err);
}

uniqd_status array_reserve(struct array *array, uniqd_error *err) {
    array->stride = array->layout.size;
    TRY(memory_reserve(array->length * array->stride, &array->memory, err));
    array->data = array->memory.start;
    return UNIQD_OK;
}

uniqd_status array_borrow(const struct array *array, struct array *out, uniqd_error *err) {
    *out = *array;
    out->memory = (struct mapping){0};
    out->columns = NULL;
    out->column_count = 0;
    out->zip = (uniqd_array){0};
    TRY(layout_copy(&array->layout, false, &out->layout, err));
    if (!array->columns) return UNIQD_OK;
    out->columns = calloc(array->layout.count, sizeof *out->columns);
    if (!out->columns) return error_set(err, UNIQD_E_NOMEM, "no memory for its columns");
    for (unsigned i = 0; i < array->layout.count; i++) {
        const struct array_column *from = array_column(array, i);
        out->layout.fields[i].column = out->column_count++;
        out->columns[i].values.view = from->values.view;
        out->columns[i].offsets.view = from->offsets.view;
        out->columns[i].missing.view = from->missing.view;
    }
    return UNIQD_OK;
}

bool array_is_named(const struct array *array) {
    for (unsigned i = 0; array->columns && i < array->layout.count; i++)
        if (array_column(array, i)->values.view.named) return true;
    return array->named.reference;
}

uniqd_status array_check_file(const struct array *array, uniqd_error *err) {
    for (unsigned i = 0; i < array->column_count; i++)
        TRY(memory_check_file(array->columns[i].values.view.data, err));
    return memory_check_file(array->data, err);
}

uniqd_array array_view(const struct array *array) {
    if (array->columns) return array->zip;
    const struct layout *layout = &array->layout;
    uniqd_array view = uniqd_view(layout_type(layout), array->data, array->length);
    if (array->stride != layout->size) view.stride = (int64_t)array->stride;
    if (layout->is_record) view.record = &layout->record;
    view.named = array->named.reference;
    view.offset = array->named.offset;
    return view;
}

uint64_t array_number(const struct array *array, uint64_t index) {
    uint64_t number = 0;
    memcpy(&number, array->data + index * array->stride, MIN(array->layout.size, sizeof number));
    return number;
}

struct cell array_value(const struct array *array, unsigned field, uint64_t index) {
    const struct field *which = &array->layout.fields[field];
    const struct array_column *column = array->columns ? array_column(array, field) : NULL;
    if (column && column->missing.view.type && *part_at(&column->missing, index))
        return (struct cell){0};
    if (column && column->offsets.view.type) return column_text(column, index);
    const char *start = column ? part_at(&column->values, index)
                               : array->data + index * array->stride + which->offset;
    return (struct cell){start, start + which->bytes};
}

struct cell column_text(const struct array_column *column, uint64_t index) {
    const char *bytes = column->values.view.data ? part_at(&column->values, 0) : "";
    return (struct cell){bytes + part_number(&column->offsets, index),
                         bytes + part_number(&column->offsets, index + 1)};
}

uniqd_status part_reserve(uniqd_type type, uint32_t items, uint64_t length, struct array_part *out,
                          uniqd_error *err) {
    TRY(memory_reserve(length * type_size(type) * MAX(items, 1), &out->memory, err));
    out->view = uniqd_view(type, out->memory.start, length);
    out->view.stride = (int64_t)(items * type_size(type));
    return UNIQD_OK;
}

uint64_t part_stride(const struct array_part *part) {
    return part->view.stride ? (uint64_t)part->view.stride : type_size(part->view.type);
}

const char *part_at(const struct array_part *part, uint64_t index) {
    return (const char *)part->view.data + part->view.offset + index * part_stride(part);
}

uint64_t part_number(const struct array_part *part, uint64_t index) {
    const void *number = part_at(part, index);
    return type_size(part->view.type) == 8 ? *(const uint64_t *)number : *(const uint32_t *)number;
}

void array_column_release(struct array_column *column) {
    memory_release(&column->values.memory);
    memory_release(&column->offsets.memory);
    memory_release(&column->missing.memory);
}

void array_release(struct array *array) {
    while (array->column_count) array_column_release(&array->columns[--array->column_count]);
    free(array->columns);
    array->columns = NULL;
    uniqd_zip_free(array->zip);
    array->zip = (uniqd_array){0};
    layout_release(&array->layout);
    memory_release(&array->memory);
}
