#include "client/cli/arrays/export.h"

#include <stdlib.h>

#include "client/cli/arrays/times.h"
#include "client/files/arrays/arrange.h"
#include "client/files/formats/descr.h"
#include "kernels/passes/decode.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

_Static_assert(sizeof(wchar_t) == 4, "NumPy's strings are UTF-32");

#define MAX_STRING_CHARACTERS MIB

static uniqd_status as_strings(const struct array *array, struct field *field, uniqd_error *err) {
    size_t longest = 1;
    for (uint64_t i = 0; i < array->length; i++) {
        const size_t characters = mbstowcs(NULL, array_text(array, field, i), 0);
        longest = MAX(longest, characters);
    }
    if (longest > MAX_STRING_CHARACTERS)
        return error_set(err, UNIQD_E_LIMIT, "a text of more than %s cannot be saved",
                         text_counted(MAX_STRING_CHARACTERS, "character").text);
    snprintf(field->code, sizeof field->code, "U%zu", longest);
    field->bytes = (uint32_t)(longest * sizeof(wchar_t));
    field->dictionary = NULL;
    return UNIQD_OK;
}

static bool is_foreign(const struct field *field) {
    return field->dictionary || descr_is_opaque(field->type) ||
           (field_is_time(field) && field->type != UNIQD_I64);
}

static uniqd_status as_numpy_has_it(const struct array *array, struct field *field,
                                    uniqd_error *err) {
    if (field->dictionary) return as_strings(array, field, err);
    field->type = descr_is_opaque(field->type) ? UNIQD_F32 : UNIQD_I64;
    field->bytes = MAX(field->count, 1) * (uint32_t)type_size(field->type);
    return UNIQD_OK;
}

static float widened(uniqd_type type, const char *number) {
    uint32_t bits = 0;
    memcpy(&bits, number, type_size(type));
    return decode_float(bits, *type_facts_of(type));
}

static void export_numbers(const struct field *field, const char *from, char *to) {
    for (size_t i = 0; i < MAX(field->count, 1); i++, from += type_size(field->type)) {
        if (field_is_time(field)) memcpy(to + 8 * i, &(int64_t){times_count(field, from)}, 8);
        else memcpy(to + 4 * i, &(float){widened(field->type, from)}, 4);
    }
}

static uniqd_status export_field(const struct array *array, struct array *out, unsigned index,
                                 uniqd_error *err) {
    const struct field *field = &array->layout.fields[index],
                       *exported = &out->layout.fields[index];
    wchar_t *string = malloc(exported->bytes); /* a field need not be aligned */
    if (!string) return error_set(err, UNIQD_E_NOMEM, "no memory to save %s", array->name.text);
    for (uint64_t i = 0; i < array->length; i++) {
        const char *from = array->data + i * array->stride + field->offset;
        char *to = out->memory.start + i * out->stride + exported->offset;
        if (field->dictionary) {
            const size_t length =
                mbstowcs(string, array_text(array, field, i), exported->bytes / sizeof *string);
            memcpy(to, string, length * sizeof *string);
        } else {
            export_numbers(field, from, to);
        }
    }
    free(string);
    return UNIQD_OK;
}

uniqd_status array_export(struct array *array, uniqd_error *err) {
    static const struct conversion for_numpy = {is_foreign, as_numpy_has_it, export_field};
    TRY(array_fetch(array, err));
    TRY(array_pack(array, err));
    return array_convert(array, &for_numpy, err);
}
