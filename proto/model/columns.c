#include "proto/model/columns.h"

#include <inttypes.h>

#include "proto/util/base.h"
#include "proto/util/error.h"

#define REFUSE(...) return error_set(err, UNIQD_E_INVALID, __VA_ARGS__)

struct logical_column column_at(const uniqd_record *record, uint32_t field) {
    struct logical_column column = {NO_FIELD, NO_FIELD, NO_FIELD, field};
    const uint32_t count = record->field_count;
    if (field >= count) return column;
    column.values = column.end++;
    if (column.end < count && record->fields[column.end].type == UNIQD_OFFSETS)
        column.offsets = column.end++;
    if (column.end < count && record->fields[column.end].type == UNIQD_MISSING)
        column.missing = column.end++;
    return column;
}

uint64_t zip_length_of(const uniqd_record *record, const uniqd_array *children) {
    for (uint32_t i = 0; i < record->field_count; i++) {
        const uniqd_type type = record->fields ? record->fields[i].type : UNIQD_NO_TYPE;
        if (type == UNIQD_OFFSETS) return MAX(children[i].length, 1) - 1;
        if (type != UNIQD_TEXT && children[i].type != UNIQD_BITS) return children[i].length;
    }
    return 8 * children->length;
}

uint64_t zip_child_length(const uniqd_array *zip, uint32_t index, uint64_t length) {
    const uniqd_type type = zip->record->fields[index].type;
    const uniqd_array *child = &zip->children[index];
    if (type == UNIQD_TEXT) return child->length;
    if (type == UNIQD_OFFSETS) return length + 1;
    return child->type == UNIQD_BITS ? divide_up(length, 8) : length;
}

uniqd_array zip_child_slice(const uniqd_array *zip, uint32_t index, uint64_t start,
                            uint64_t length) {
    const uniqd_array *child = &zip->children[index];
    if (zip->record->fields[index].type == UNIQD_TEXT) return *child;
    start = MIN(start, zip->length);
    return array_slice(*child, child->type == UNIQD_BITS ? start / 8 : start,
                       zip_child_length(zip, index, MIN(length, zip->length - start)));
}

static uniqd_status validate_child_type(const uniqd_field *field, const uniqd_array *child,
                                        const char *what, uniqd_error *err) {
    const char *name = type_name(child->type);
    const bool is_bytes = field->type == UNIQD_TEXT || child->type == UNIQD_BITS;
    if (is_bytes && !array_is_packed(child))
        REFUSE("%s has a stride, but bits and the bytes of text are packed", what);
    switch (field->type) {
    case UNIQD_TEXT:
        if (child->type != UNIQD_U8) REFUSE("%s is %s, but the bytes of text are u8", what, name);
        return UNIQD_OK;
    case UNIQD_OFFSETS:
        if (!type_is_index(child->type))
            REFUSE("%s is %s, but offsets are i32, u32, i64 or u64", what, name);
        return UNIQD_OK;
    case UNIQD_MISSING:
        if (child->type != UNIQD_BOOL && child->type != UNIQD_BITS)
            REFUSE("%s is %s, but a missing field takes a mask of bool, or bits", what, name);
        return UNIQD_OK;
    default: break;
    }
    if (field->type == UNIQD_BOOL && !field->count && child->type == UNIQD_BITS) return UNIQD_OK;
    if (element_size(child) != type_size(field->type) * MAX(field->count, 1) ||
        (!child->record && child->type != field->type))
        REFUSE("%s is %s, but its field is %u x %s", what, name, MAX(field->count, 1),
               type_name(field->type));
    return UNIQD_OK;
}

uniqd_status zip_validate_child(const uniqd_array *zip, uint32_t index, const char *what,
                                uniqd_error *err) {
    const uniqd_array *child = &zip->children[index];
    TRY(validate_child_type(&zip->record->fields[index], child, what, err));
    const uint64_t wanted = zip_child_length(zip, index, zip->length);
    if (child->length == wanted) return UNIQD_OK;
    if (wanted == zip->length && child->type != UNIQD_BITS)
        REFUSE("%s has %" PRIu64 " elements, but its zip has %" PRIu64, what, child->length,
               wanted);
    REFUSE("%s has %" PRIu64 " %s, but a zip of %" PRIu64 " elements needs %" PRIu64, what,
           child->length, child->type == UNIQD_BITS ? "bytes of bits" : "offsets", zip->length,
           wanted);
}
