#include "client/cli/arrays/export.h"

#include <math.h>
#include <stdlib.h>

#include "client/cli/util/notice.h"
#include "client/files/arrays/arrange.h"
#include "client/files/arrays/strings.h"
#include "client/files/formats/descr.h"
#include "kernels/passes/decode.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

#define MAX_STRING_CHARACTERS MIB

/* Strings that came from NumPy keep their kind and width. */
static uniqd_status as_strings(const struct array *array, unsigned index, struct field *field,
                               uniqd_error *err) {
    const bool is_bytes = *field->code == 'S';
    size_t longest = *field->code ? strtoul(field->code + 1, NULL, 10) : 1;
    for (uint64_t i = 0; i < array->length; i++) {
        const struct cell text = array_value(array, index, i);
        const size_t bytes = cell_bytes(text);
        const size_t characters = is_bytes ? bytes : text_to_utf32(text.start, bytes, NULL);
        if (characters == SIZE_MAX)
            return error_set(err, UNIQD_E_INVALID,
                             "%s has text that is not UTF-8, which NumPy's strings cannot hold; "
                             "end the name in .csv",
                             array->name.text);
        longest = MAX(longest, characters);
    }
    if (longest > MAX_STRING_CHARACTERS)
        return error_set(err, UNIQD_E_LIMIT, "a text of more than %s can be saved only as .csv",
                         text_counted(MAX_STRING_CHARACTERS, "character").text);
    snprintf(field->code, sizeof field->code, "%c%zu", is_bytes ? 'S' : 'U', longest);
    field->bytes = (uint32_t)(longest * (is_bytes ? 1 : sizeof(uint32_t)));
    return UNIQD_OK;
}

static bool has_missing(const struct array *array, unsigned index) {
    if (!array->columns || !array_column(array, index)->missing.view.type) return false;
    for (uint64_t i = 0; i < array->length; i++)
        if (!array_value(array, index, i).start) return true;
    return false;
}

static uniqd_status add_field(const struct array *array, unsigned index, struct layout *out,
                              uniqd_error *err) {
    struct field field = array->layout.fields[index];
    const bool loses_missing = has_missing(array, index);
    if (loses_missing && !field_is_time(&field))
        notice("only .csv keeps missing values; those of %s are saved as %s",
               array->layout.is_record ? text_shortened(field.name).text : array->name.text,
               field_is_text(&field) ? "empty text" : "NaN");
    if (field_is_text(&field)) {
        TRY(as_strings(array, index, &field, err));
    } else {
        if (descr_is_opaque(field.type)) field.type = UNIQD_F32;
        if (loses_missing && !type_has_nan(field.type)) field.type = UNIQD_F64;
        field.bytes = MAX(field.count, 1) * (uint32_t)type_size(field.type);
    }
    return layout_add(out, field, err);
}

static void put_missing(uniqd_type type, char *to) {
    if (type_is_time(type)) memcpy(to, &(int64_t){UNIQD_NAT}, sizeof(int64_t));
    else if (type == UNIQD_F64) memcpy(to, &(double){NAN}, sizeof(double));
    else memset(to, 0xff, type_size(type)); /* a NaN of any float */
}

/* To an f32 from a narrower float, or to an f64 from an integer. False if that would round it. */
static bool widen(uniqd_type type, const char *from, char *to) {
    uint64_t bits = 0;
    memcpy(&bits, from, type_size(type));
    if (type_kind(type) == KIND_FLOAT) {
        memcpy(to, &(float){decode_float((uint32_t)bits, *type_facts_of(type))}, sizeof(float));
        return true;
    }
    const uint64_t sign = UINT64_C(1) << (8 * type_size(type) - 1);
    long double whole = type == UNIQD_BOOL ? bits != 0 : bits;
    if (type_kind(type) == KIND_SIGNED) whole = (int64_t)((bits ^ sign) - sign);
    memcpy(to, &(double){(double)whole}, sizeof(double));
    return (double)whole == whole;
}

static bool export_value(const struct field *field, struct cell value, const struct field *exported,
                         char *to) {
    if (field_is_text(field)) {
        if (*exported->code == 'U') text_to_utf32(value.start, cell_bytes(value), to);
        else if (value.start) memcpy(to, value.start, cell_bytes(value));
        return true;
    }
    const size_t size = type_size(field->type);
    for (size_t i = 0; i < MAX(field->count, 1); i++, to += type_size(exported->type)) {
        if (!value.start) put_missing(exported->type, to);
        else if (field->type == exported->type) memcpy(to, value.start + i * size, size);
        else if (!widen(field->type, value.start + i * size, to)) return false;
    }
    return true;
}

static uniqd_status fill_exported(const struct array *array, struct array *out, uniqd_error *err) {
    const struct layout *layout = &array->layout;
    out->layout.is_record = layout->is_record;
    for (unsigned i = 0; i < layout->count; i++) TRY(add_field(array, i, &out->layout, err));
    TRY(array_reserve(out, err));
    for (uint64_t element = 0; element < array->length; element++) {
        for (unsigned i = 0; i < layout->count; i++) {
            const struct field *exported = &out->layout.fields[i];
            if (!export_value(&layout->fields[i], array_value(array, i, element), exported,
                              out->memory.start + element * out->stride + exported->offset))
                return error_set(err, UNIQD_E_INVALID,
                                 "%s has missing values beside integers that f64 would round; end "
                                 "the name in .csv",
                                 array->name.text);
        }
    }
    return array_check_file(array, err);
}

uniqd_status array_export(struct array *array, uniqd_error *err) {
    TRY(array_fetch(array, err));
    /* Columns need no limit on their number here, as no job is given them. */
    if (!array->columns || !array_lies_in(array, ORDER_C)) TRY(array_pack(array, err));
    bool is_foreign = array->columns;
    for (unsigned i = 0; i < array->layout.count; i++)
        is_foreign |= descr_is_opaque(array->layout.fields[i].type);
    if (!is_foreign) return UNIQD_OK;
    struct array exported = {array->name, .shape = array->shape, .length = array->length};
    const uniqd_status status = fill_exported(array, &exported, err);
    array_release(array);
    *array = exported;
    return status;
}
