#include "client/files/arrays/fetch.h"

#include "client/files/util/progress.h"
#include "proto/model/array.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

/* Each chunk counts against the user's quota in the daemon. */
#define FETCHED_BYTES (8 * MIB)

/* It copies opaque bytes, which unlike numbers need no alignment. */
static uniqd_status download(const struct array *array, uniqd_array from, uint32_t size, char *to,
                             uniqd_error *err) {
    const uniqd_record opaque = {.size = size};
    const uniqd_array copy = uniqd_view_records(&opaque, to, from.length);
    const uint64_t step = FETCHED_BYTES / size;
    from.type = UNIQD_RECORD;
    from.record = &opaque;
    progress_begin("fetching", array->name.text, from.length);
    for (uint64_t first = 0; first < from.length; first += step) {
        TRY(uniqd_copy(array->named.client, uniqd_subarray(from, first, step),
                       uniqd_subarray(copy, first, step), err));
        progress_add(step);
    }
    return UNIQD_OK;
}

static uniqd_status fetch_part(const struct array *array, struct array_part *part, uint32_t items,
                               uniqd_error *err) {
    const uniqd_array from = part->view;
    if (!from.named) return UNIQD_OK;
    TRY(part_reserve(from.type, items, from.length, part, err));
    return download(array, from, (uint32_t)part_stride(part), part->memory.start, err);
}

/* Takes only the bytes that its offsets span. Printing trusts those, so they are checked here. */
static uniqd_status fetch_text(const struct array *array, struct array_column *column,
                               uniqd_error *err) {
    if (!column->offsets.view.named) return UNIQD_OK;
    struct array_part *offsets = &column->offsets;
    TRY(fetch_part(array, offsets, 0, err));
    const uint64_t start = part_number(offsets, 0), size = part_stride(offsets);
    uint64_t end = start;
    for (uint64_t i = 0; i < offsets->view.length; i++) {
        const uint64_t next = part_number(offsets, i);
        if (next < end || next > column->values.view.length)
            return error_set(err, UNIQD_E_DAMAGED, "%s has text whose offsets do not rise",
                             array->name.text);
        end = next;
        if (start) memcpy(offsets->memory.start + i * size, &(uint64_t){next - start}, size);
    }
    column->values.view = uniqd_subarray(column->values.view, start, end - start);
    return fetch_part(array, &column->values, 0, err);
}

uniqd_status array_fetch(struct array *array, uniqd_error *err) {
    if (!array_is_named(array)) return UNIQD_OK;
    if (!array->columns) {
        TRY(array_describe(array, err));
        const uniqd_array from = array_view(array);
        array->named.reference = NULL;
        array->named.offset = 0;
        TRY(array_reserve(array, err));
        return download(array, from, array->layout.size, array->memory.start, err);
    }
    for (unsigned i = 0; i < array->layout.count; i++) {
        struct array_column *column = array_column(array, i);
        TRY(fetch_text(array, column, err));
        TRY(fetch_part(array, &column->values, array->layout.fields[i].count, err));
        TRY(fetch_part(array, &column->missing, 0, err));
    }
    return array->zip.type ? array_describe(array, err) : UNIQD_OK;
}

uniqd_status array_fetch_element(const struct array *array, uint64_t index, struct array *out,
                                 uniqd_error *err) {
    TRY(array_borrow(array, out, err));
    array_skip(out, index * array->stride);
    out->length = 1;
    for (unsigned i = 0; i < out->column_count; i++) {
        struct array_column *column = &out->columns[i];
        if (column->offsets.view.type)
            column->offsets.view = array_slice(column->offsets.view, index, 2);
        else column->values.view = array_slice(column->values.view, index, 1);
        if (column->missing.view.type)
            column->missing.view = array_slice(column->missing.view, index, 1);
    }
    return array_fetch(out, err);
}
