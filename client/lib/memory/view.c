#include "client/lib/memory/view.h"

#include <inttypes.h>

#include "client/lib/memory/zip.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

uniqd_array uniqd_view(uniqd_type type, const void *data, uint64_t length) {
    return (uniqd_array){.type = type, .length = length, .data = (void *)data};
}

uniqd_array uniqd_view_records(const uniqd_record *record, const void *data, uint64_t length) {
    uniqd_array array = uniqd_view(UNIQD_RECORD, data, length);
    array.record = record;
    return array;
}

uniqd_array uniqd_strided(uniqd_array array, uint64_t length, int64_t stride) {
    array.length = length;
    array.stride = stride ? stride : UNIQD_BROADCAST;
    return array;
}

uniqd_array uniqd_on_device(uniqd_array view, void *stream) {
    view.stream = stream ? stream : (void *)1; /* CU_STREAM_LEGACY */
    return view;
}

uniqd_array uniqd_zip(const uniqd_record *record, const uniqd_array *fields) {
    const bool has_fields = record && record->field_count && fields;
    uniqd_array array =
        uniqd_view_records(record, NULL, has_fields ? zip_length_of(record, fields) : 0);
    array.children = fields;
    return array;
}

uniqd_array uniqd_each(const uniqd_array *arrays, uint64_t count) {
    return (uniqd_array){.type = UNIQD_EACH, .length = count, .children = arrays};
}

uniqd_array uniqd_view_results(uniqd_result *results, uint64_t count) {
    static const uniqd_record opaque = {.size = sizeof *results};
    return uniqd_view_records(&opaque, results, count);
}

size_t uniqd_element_size(uniqd_array array) { return element_size(&array); }

uniqd_array uniqd_subarray(uniqd_array array, uint64_t start, uint64_t length) {
    const bool is_cut = start || length < array.length;
    if (is_cut && array_is_zip(&array) && !array.stride)
        array.stride = (int64_t)element_size(&array); /* see zip_is_part() */
    return array_slice(array, start, length);
}

bool view_lies_in(const uniqd_array *view, const char *data, uint64_t bytes) {
    uniqd_array inside = *view;
    inside.offset = (uintptr_t)view_start(view) - (uintptr_t)data;
    return inside.offset <= bytes && array_fits(&inside, bytes);
}

uniqd_status view_check_bounds(uniqd_array view, uint64_t offset, uint64_t bytes, const char *what,
                               const char *memory, uniqd_error *err) {
    view.offset = offset;
    if (array_fits(&view, bytes)) return UNIQD_OK;
    const struct span span = array_span(&view);
    return error_set(err, UNIQD_E_INVALID,
                     "%s is out of range: it needs bytes %" PRId64 " to %" PRId64 " of %s%" PRIu64,
                     what, (int64_t)offset + span.low, (int64_t)offset + span.high, memory, bytes);
}

/* The packed form */

uniqd_array packed_like(const uniqd_array *view) {
    return (uniqd_array){view->type, view->length, .record = view->record};
}

uniqd_array packed_source(const uniqd_array *view) {
    uniqd_array source = *view;
    if (view->stride != UNIQD_BROADCAST) return source;
    source.length = MIN(view->length, 1);
    source.stride = 0;
    return source;
}

uint64_t packed_bytes(const uniqd_array *view) {
    const uniqd_array source = packed_source(view);
    return array_bytes(&source);
}

bool packed_in_place(const uniqd_array *view) {
    const uniqd_array source = packed_source(view);
    return array_is_packed(&source);
}

bool packed_is_same(const uniqd_array *a, const uniqd_array *b) {
    if (view_start(a) != view_start(b) || packed_bytes(a) != packed_bytes(b)) return false;
    if (packed_in_place(a) && packed_in_place(b)) return true;
    return array_stride(a) == array_stride(b) && element_size(a) == element_size(b);
}

uniqd_array packed_at(const uniqd_array *view, uint64_t handle, uint64_t offset) {
    uniqd_array packed = packed_like(view);
    packed.handle = handle;
    packed.offset = offset;
    if (view->stride == UNIQD_BROADCAST) packed.stride = UNIQD_BROADCAST;
    return packed;
}
