#include "client/files/arrays/array.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "proto/model/array.h"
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

uint64_t array_data_bytes(const struct array *array) {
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

static void skip(struct array *array, uint64_t bytes) {
    if (!array->length) return;
    if (array->named.reference) array->named.offset += bytes;
    else if (array->data) array->data += bytes;
}

static uniqd_status pick_column(struct array *array, const char *number, uniqd_error *err) {
    if (array->shape.rank != 2)
        return error_set(err, UNIQD_E_INVALID, "it is %u-D, and only a 2-D array has a column %s",
                         array->shape.rank, text_shortened(number).text);
    const uint64_t column = strtoull(number, NULL, 10);
    const uint64_t rows = array->shape.axes[0], columns = array->shape.axes[1];
    if (column >= columns)
        return error_set(err, UNIQD_E_INVALID, "it has no column %s, but %s, numbered from 0",
                         text_shortened(number).text, text_counted(columns, "column").text);
    skip(array, column * (array->order == ORDER_F ? rows : 1) * array->stride);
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
    skip(array, skipped);
    return UNIQD_OK;
}

uniqd_status array_describe(struct array *array, uniqd_error *err) {
    return prefix_error(array->name.text, layout_describe(&array->layout, err), err);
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
    return layout_copy(&array->layout, false, &out->layout, err);
}

const char *array_element(const struct array *array, uint64_t index,
                          char buffer[UNIQD_MAX_RECORD_BYTES]) {
    if (!array->named.reference) return array->data + index * array->stride;
    const uniqd_array from = uniqd_subarray(array_view(array), index, 1);
    const uniqd_array to = {from.type, 1, buffer, .record = from.record};
    return uniqd_copy(array->named.client, from, to, NULL) == UNIQD_OK ? buffer : NULL;
}

uniqd_array array_view(const struct array *array) {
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

const char *array_text(const struct array *array, const struct field *field, uint64_t index) {
    uint32_t code;
    memcpy(&code, array->data + index * array->stride + field->offset, sizeof code);
    return dictionary_text(field->dictionary, code);
}

void array_column_release(struct array_column *column) {
    memory_release(&column->values.memory);
    memory_release(&column->offsets.memory);
    memory_release(&column->missing.memory);
}

void array_release(struct array *array) {
    for (unsigned i = 0; array->columns && i < array->layout.count; i++)
        array_column_release(&array->columns[i]);
    free(array->columns);
    array->columns = NULL;
    layout_release(&array->layout);
    memory_release(&array->memory);
}
