#include "proto/wire/member.h"

#include <string.h>

#include "proto/model/zip_layout.h"
#include "proto/util/base.h"
#include "proto/util/error.h"
#include "proto/wire/array_name.h"

/* Saturates, so that array_validate() refuses it; but an axis of 0 makes any shape empty. */
uint64_t member_length(const Uniqd__Member *message) {
    uint64_t length = 1;
    for (size_t i = 0; i < message->n_shape; i++)
        if (__builtin_mul_overflow(length, message->shape[i], &length)) length = UINT64_MAX;
    return length;
}

static uniqd_status check_member(const Uniqd__Member *message, uniqd_error *err) {
    TRY(member_name_check(message->name, err));
    TRY(text_check_length(message->note, "the member's note", UNIQD_MAX_NOTE, err));
    if (message->n_shape > UNIQD_MAX_RANK)
        return error_set(err, UNIQD_E_LIMIT, "the member has %zu axes; the limit is %d",
                         message->n_shape, UNIQD_MAX_RANK);
    if (!message->type) return error_set(err, UNIQD_E_INVALID, "the member has no type");
    if (message->type == UNIQD__TYPE__BITS)
        return error_set(err, UNIQD_E_INVALID,
                         "the member is bits, which only a zip's child can be");
    return UNIQD_OK;
}

/* The type of each value that a member's units are for. Gives their number. */
static uint32_t list_value_types(const uniqd_array *array, uniqd_type out[UNIQD_MAX_FIELDS]) {
    uint32_t count = 0;
    if (array->record)
        FOR_EACH_COLUMN (column, array->record)
            out[count++] = array->record->fields[column.values].type;
    if (!count) out[count++] = array->type;
    return count;
}

static uniqd_status check_unit(const Uniqd__TimeUnit *unit, uniqd_type type, uniqd_error *err) {
    if (unit->time_base && !time_base_name((uniqd_time_base)unit->time_base))
        return error_set(err, UNIQD_E_INVALID, "the member has the unknown time base %d",
                         unit->time_base);
    if (!unit->multiple || unit->multiple > INT32_MAX)
        return error_set(err, UNIQD_E_INVALID,
                         "the member's unit has the multiple %u, not one from 1 to 2^31 - 1",
                         unit->multiple);
    if (unit->has_zone && type != UNIQD_TIME)
        return error_set(err, UNIQD_E_INVALID, "the member has a duration with a zone");
    return UNIQD_OK;
}

static uniqd_status encode_units(const uniqd_member *member, struct member_message *out,
                                 uniqd_error *err) {
    uniqd_type types[UNIQD_MAX_FIELDS];
    const uint32_t count = list_value_types(&member->array, types);
    out->member.units = out->listed_units;
    for (uint32_t i = 0; i < count; i++) {
        if (!type_is_time(types[i])) continue;
        const uniqd_time_unit given = member->units ? member->units[i] : (uniqd_time_unit){0};
        Uniqd__TimeUnit *unit = &out->units[out->member.n_units];
        *unit = (Uniqd__TimeUnit)UNIQD__TIME_UNIT__INIT;
        unit->time_base = (Uniqd__TimeBase)given.base;
        unit->multiple = MAX(given.multiple, 1);
        unit->has_zone = given.has_zone;
        TRY(check_unit(unit, types[i], err));
        out->listed_units[out->member.n_units++] = unit;
    }
    return UNIQD_OK;
}

uniqd_status member_encode(const uniqd_member *member, struct member_message *out,
                           uniqd_error *err) {
    if (member->rank && !member->shape)
        return error_set(err, UNIQD_E_INVALID, "the member has a rank, but no shape");
    Uniqd__Member *message = &out->member;
    *message = (Uniqd__Member)UNIQD__MEMBER__INIT;
    message->name = text_encode(member->name);
    message->note = text_encode(member->note);
    message->type = (Uniqd__Type)member->array.type;
    out->length = member->array.length;
    message->shape = member->shape ? (uint64_t *)member->shape : &out->length;
    message->n_shape = member->shape ? member->rank : 1;
    const uniqd_record *record = member->array.record;
    if (record) record_encode(record, &out->fields, message->record = &out->record);
    message->is_zip = record && member->array.children;
    message->text_bytes = out->text_bytes;
    for (uint32_t i = 0; message->is_zip && i < record->field_count; i++)
        if (record->fields[i].type == UNIQD_TEXT)
            out->text_bytes[message->n_text_bytes++] = member->array.children[i].length;
    TRY(encode_units(member, out, err));
    return check_member(message, err);
}

static uniqd_status check_count(size_t given, size_t needed, const char *what, uniqd_error *err) {
    if (given == needed) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "the member has %zu %s, but its fields need %zu", given,
                     what, needed);
}

static uniqd_status decode_units(const Uniqd__Member *message, uniqd_member *out,
                                 struct allocations **parts, uniqd_error *err) {
    static const uniqd_time_unit none[UNIQD_MAX_FIELDS];
    uniqd_type types[UNIQD_MAX_FIELDS];
    const uint32_t count = list_value_types(&out->array, types);
    size_t times = 0;
    for (uint32_t i = 0; i < count; i++) times += type_is_time(types[i]);
    TRY(check_count(message->n_units, times, "units", err));
    out->units = none;
    if (!times) return UNIQD_OK;
    void *memory;
    TRY(allocations_add(parts, count * sizeof *out->units, &memory, err));
    uniqd_time_unit *units = memory;
    for (uint32_t i = 0, next = 0; i < count; i++) {
        if (!type_is_time(types[i])) continue;
        const Uniqd__TimeUnit *unit = message->units[next++];
        TRY(check_unit(unit, types[i], err));
        units[i] =
            (uniqd_time_unit){(uniqd_time_base)unit->time_base, unit->multiple, unit->has_zone};
    }
    out->units = units;
    return UNIQD_OK;
}

static uniqd_status decode_children(const Uniqd__Member *message, uniqd_array *zip,
                                    struct allocations **parts, uniqd_error *err) {
    TRY(array_validate_type(zip, "the member", err));
    if (!zip->record || !zip->record->field_count)
        return error_set(err, UNIQD_E_INVALID, "the member is a zip, but has no fields");
    const uniqd_field *fields = zip->record->fields;
    const uint32_t count = zip->record->field_count;
    size_t texts = 0;
    for (uint32_t i = 0; i < count; i++) texts += fields[i].type == UNIQD_TEXT;
    TRY(check_count(message->n_text_bytes, texts, "lengths of text", err));
    if (zip->length > MAX_ARRAY_BYTES / zip->record->size)
        return error_set(err, UNIQD_E_LIMIT, "the member is past the limit of 2^48 bytes");
    void *memory;
    TRY(allocations_add(parts, count * (sizeof *zip + sizeof(struct child_layout)), &memory, err));
    uniqd_array *children = memory;
    struct child_layout *layouts = (struct child_layout *)(children + count);
    for (uint32_t i = 0, text = 0; i < count; i++) {
        uniqd_array *child = &children[i];
        if (fields[i].type == UNIQD_TEXT)
            *child = (uniqd_array){UNIQD_U8, .length = message->text_bytes[text++]};
        else if (fields[i].type == UNIQD_OFFSETS)
            *child = (uniqd_array){child[-1].length > INT32_MAX ? UNIQD_I64 : UNIQD_I32,
                                   .length = zip->length + 1};
        else if (fields[i].type == UNIQD_MISSING)
            *child = (uniqd_array){UNIQD_BOOL, .length = zip->length};
        else *child = child_for_field(&fields[i], zip->length, &layouts[i]);
        TRY(array_validate(child, "a column of the member", err));
    }
    children_lay_out(children, count);
    zip->children = children;
    return UNIQD_OK;
}

uniqd_status member_decode(const Uniqd__Member *message, uniqd_member *out,
                           struct allocations **parts, uniqd_error *err) {
    TRY(check_member(message, err));
    *out = (uniqd_member){.array.type = (uniqd_type)message->type,
                          .array.length = member_length(message),
                          .rank = (uint32_t)message->n_shape};
    TRY(text_decode(message->name, "the member's name", &out->name, parts, err));
    TRY(text_decode(message->note, "the member's note", &out->note, parts, err));
    void *shape;
    TRY(allocations_add(parts, out->rank * sizeof *out->shape, &shape, err));
    if (out->rank) memcpy(shape, message->shape, out->rank * sizeof *out->shape);
    out->shape = shape;
    if (message->record) TRY(record_decode(message->record, &out->array.record, parts, err));
    if (message->is_zip) {
        TRY(decode_children(message, &out->array, parts, err));
    } else {
        TRY(array_validate(&out->array, "the member", err));
        TRY(check_count(message->n_text_bytes, 0, "lengths of text", err));
    }
    return decode_units(message, out, parts, err);
}

uint64_t member_bytes(const uniqd_member *member) {
    const uniqd_array *array = &member->array;
    const uniqd_array *last =
        array->children ? &array->children[array->record->field_count - 1] : array;
    return last->offset + array_bytes(last);
}
