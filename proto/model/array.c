#include "proto/model/array.h"

#include <inttypes.h>
#include <stdlib.h>

#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"
#include "proto/util/fnv.h"

struct span span_of(uint64_t length, int64_t stride, size_t size) {
    if (!length) return (struct span){0, 0};
    const int64_t last = (int64_t)(length - 1) * stride;
    return (struct span){MIN(last, 0), MAX(last, 0) + (int64_t)size};
}

struct span array_span(const uniqd_array *array) {
    return span_of(array->length, array_stride(array), element_size(array));
}

bool array_fits(const uniqd_array *array, uint64_t available) {
    const struct span span = array_span(array);
    return (uint64_t)-span.low <= array->offset && array->offset + (uint64_t)span.high <= available;
}

uniqd_array array_slice(uniqd_array array, uint64_t start, uint64_t length) {
    start = MIN(start, array.length);
    /* One stride past the last element may be outside the memory. */
    const bool has_no_start = start == array.length && !array_is_packed(&array);
    const uint64_t skipped = has_no_start ? 0 : start * (uint64_t)array_stride(&array);
    array.length = MIN(length, array.length - start);
    if (array.type == UNIQD_EACH && array.children) array.children += start;
    else if (array.data) array.data = (char *)array.data + (int64_t)skipped;
    else array.offset += skipped;
    return array;
}

bool array_has_field(const uniqd_array *array, uniqd_type type) {
    for (uint32_t i = 0; array->record && i < array->record->field_count; i++)
        if (array->record->fields[i].type == type) return true;
    return false;
}

bool have_same_fields(const uniqd_record *a, const uniqd_record *b) {
    if (!a || !b || a->field_count != b->field_count) return false;
    for (uint32_t i = 0; i < a->field_count; i++) {
        const uniqd_field *left = &a->fields[i], *right = &b->fields[i];
        if (left->type != right->type || left->count != right->count ||
            (left->offset != right->offset && left->type != UNIQD_OFFSETS))
            return false;
    }
    return true;
}

uniqd_type array_value_type(const uniqd_array *array) {
    const uniqd_record *record = array->record;
    if (!record || !record->field_count) return array->type;
    const uniqd_field *first = record->fields;
    if (first->count || (first->name && *first->name)) return UNIQD_RECORD;
    for (uint32_t i = 1; i < record->field_count; i++)
        if (!type_is_auxiliary(record->fields[i].type)) return UNIQD_RECORD;
    return first->type;
}

static unsigned list_members(const uniqd_field *fields, unsigned field_count, struct member *out) {
    unsigned count = 0;
    for (const uniqd_field *field = fields; field < fields + field_count; field++) {
        if (out && count && field->type == UNIQD_MISSING && !type_is_time(out[count - 1].type))
            out[count - 1].flag = (uint16_t)(field->offset + 1);
        if (type_is_auxiliary(field->type)) continue;
        for (unsigned i = 0; i < MAX(field->count, 1); i++, count++)
            if (out)
                out[count] = (struct member){(uint16_t)(field->offset + i * type_size(field->type)),
                                             (uint16_t)field->type, 0};
    }
    return count;
}

unsigned array_members(const uniqd_array *array, struct member *out) {
    const uniqd_record *record = array->record;
    if (!record) return list_members(&(uniqd_field){.type = array->type}, 1, out);
    if (record->field_count) return list_members(record->fields, record->field_count, out);
    return list_members(&(uniqd_field){.type = UNIQD_U8, .count = record->size}, 1, out);
}

/* hashes has those of the earlier names, which spare comparing every pair, and gets this one's. */
static uniqd_status validate_field_name(const uniqd_record *record, unsigned index,
                                        uint64_t *hashes, const char *what, uniqd_error *err) {
    const char *name = record->fields[index].name;
    if (!name || !*name) return UNIQD_OK;
    const size_t length = strnlen(name, UNIQD_MAX_FIELD_NAME + 1);
    if (length > UNIQD_MAX_FIELD_NAME)
        return error_set(err, UNIQD_E_LIMIT, "field %u of %s has a name of more than %d bytes",
                         index, what, UNIQD_MAX_FIELD_NAME);
    hashes[index] = fnv1a(FNV_START, name, length) | 1;
    for (unsigned earlier = 0; earlier < index; earlier++)
        if (hashes[earlier] == hashes[index] && strcmp(record->fields[earlier].name, name) == 0)
            return error_set(err, UNIQD_E_INVALID, "fields %u and %u of %s have the same name",
                             earlier, index, what);
    return UNIQD_OK;
}

/* NULL if a field of one of UNIQD_COLUMN_TYPES is in its place. */
static const char *misplacement_of(const uniqd_record *record, unsigned index) {
    const uniqd_field *field = &record->fields[index];
    if (field->type == UNIQD_BITS) return "is the type of a child; its field is bool or missing";
    if (field->count) return "cannot be an array";
    if (field->type == UNIQD_TEXT)
        return index + 1 < record->field_count && field[1].type == UNIQD_OFFSETS
                   ? NULL
                   : "needs an offsets field after it";
    if (field->name && *field->name) return "takes no name";
    if (field->type == UNIQD_OFFSETS)
        return index && field[-1].type == UNIQD_TEXT ? NULL : "must follow a text field";
    return index && field[-1].type != UNIQD_MISSING && !field[-1].count
               ? NULL
               : "must follow a field of one value";
}

static uniqd_status validate_fields(const uniqd_record *record, const char *what,
                                    uniqd_error *err) {
    bool taken[UNIQD_MAX_RECORD_BYTES] = {0};
    uint64_t name_hashes[UNIQD_MAX_FIELDS]; /* 0 for no name */
    for (unsigned i = 0; i < record->field_count; i++) {
        const uniqd_field *field = &record->fields[i];
        name_hashes[i] = 0;
        const uint64_t bytes = (uint64_t)type_size(field->type) * MAX(field->count, 1);
        const char *mistake = type_is_for_zips(field->type) ? misplacement_of(record, i) : NULL;
        if (mistake)
            return error_set(err, UNIQD_E_INVALID, "field %u of %s is of type %s, which %s", i,
                             what, type_name(field->type), mistake);
        if (field->type == UNIQD_OFFSETS) continue;
        if (!bytes)
            return error_set(err, UNIQD_E_INVALID, "field %u of %s is not of a number type", i,
                             what);
        if (field->offset + bytes > record->size)
            return error_set(err, UNIQD_E_INVALID,
                             "field %u of %s ends at byte %" PRIu64 " of a record of %u", i, what,
                             field->offset + bytes, record->size);
        if (memchr(taken + field->offset, true, bytes))
            return error_set(err, UNIQD_E_INVALID, "field %u of %s overlaps an earlier one", i,
                             what);
        memset(taken + field->offset, true, bytes);
        TRY(validate_field_name(record, i, name_hashes, what, err));
    }
    return UNIQD_OK;
}

uniqd_status array_validate_type(const uniqd_array *array, const char *what, uniqd_error *err) {
    const uniqd_record *record = array->record;
    if (!type_name(array->type))
        return error_set(err, UNIQD_E_INVALID, "%s has the unknown type %d", what, array->type);
    if ((array->type == UNIQD_RECORD) != (record != NULL))
        return error_set(err, UNIQD_E_INVALID, "%s is of type %s, but has %s record layout", what,
                         type_name(array->type), record ? "a" : "no");
    if (type_is_for_zips(array->type) && array->type != UNIQD_BITS)
        return error_set(err, UNIQD_E_INVALID, "%s is of type %s, which only a zip's field can be",
                         what, type_name(array->type));
    if (!record) return UNIQD_OK;
    if (!record->size || (record->field_count && !record->fields))
        return error_set(err, UNIQD_E_INVALID, "%s has a record layout without its %s", what,
                         record->size ? "fields" : "size");
    if (record->size > UNIQD_MAX_RECORD_BYTES || record->field_count > UNIQD_MAX_FIELDS)
        return error_set(err, UNIQD_E_LIMIT,
                         "%s has records of %u bytes and %u fields; the limits are %d and %d", what,
                         record->size, record->field_count, UNIQD_MAX_RECORD_BYTES,
                         UNIQD_MAX_FIELDS);
    return validate_fields(record, what, err);
}

uniqd_status array_validate(const uniqd_array *array, const char *what, uniqd_error *err) {
    if (array->children || array->type == UNIQD_EACH)
        return error_set(err, UNIQD_E_INVALID, "%s is made of other arrays, but must be one", what);
    TRY(array_validate_type(array, what, err));
    if (array_has_text(array) || array_has_flags(array))
        return error_set(err, UNIQD_E_INVALID,
                         "%s is packed records, but only a zip can have a %s field", what,
                         array_has_text(array) ? "text" : "missing");
    const size_t size = element_size(array);
    if (array->length > MAX_ARRAY_BYTES / MAX(size, (uint64_t)llabs(array_stride(array))))
        return error_set(err, UNIQD_E_LIMIT,
                         "%s has %" PRIu64 " elements of %s%s, past the limit of 2^48 bytes", what,
                         array->length, type_name(array->type),
                         (uint64_t)llabs(array_stride(array)) > size ? " with a wide stride" : "");
    if (array->offset > MAX_ARRAY_BYTES)
        return error_set(err, UNIQD_E_INVALID, "%s has the offset %" PRIu64 ", out of range", what,
                         array->offset);
    if (array->handle && array->data)
        return error_set(err, UNIQD_E_INVALID, "%s has both data and a handle", what);
    if (array->stream && (array->handle || array->named))
        return error_set(err, UNIQD_E_INVALID, "%s is marked as a device array, but has %s", what,
                         array->handle ? "a handle" : "a name");
    if (array->named && (array->handle || array->data))
        return error_set(err, UNIQD_E_INVALID, "%s has both a name and %s", what,
                         array->data ? "data" : "a handle");
    if ((array->handle || array->named) && array->offset % element_alignment(array))
        return error_set(err, UNIQD_E_INVALID,
                         "%s starts at byte %" PRIu64 ", which is not aligned for %s", what,
                         array->offset, type_name(array->type));
    return UNIQD_OK;
}

uniqd_status array_check_memory(const uniqd_array *array, const char *what, uniqd_error *err) {
    if (!array->length || array->data || array->handle || array->named) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "%s has elements, but neither data nor a handle", what);
}
