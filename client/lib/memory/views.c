/* Views of arrays, which own nothing. */
#include <uniqd.h>

#include "proto/model/array.h"
#include "proto/util/base.h"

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

size_t uniqd_element_size(uniqd_array array) { return element_size(&array); }

uniqd_array uniqd_subarray(uniqd_array array, uint64_t start, uint64_t length) {
    start = MIN(start, array.length);
    /* One stride past the last element may be outside the memory. */
    const bool has_no_start = start == array.length && !array_is_packed(&array);
    const uint64_t skipped = has_no_start ? 0 : start * (uint64_t)array_stride(&array);
    array.length = MIN(length, array.length - start);
    if (array.data) array.data = (char *)array.data + (int64_t)skipped;
    else array.offset += skipped;
    return array;
}
