#include "client/cli/arrays/export.h"

#include <stdlib.h>

#include "client/cli/arrays/arrange.h"
#include "client/cli/arrays/times.h"
#include "proto/base.h"
#include "proto/error.h"

_Static_assert(sizeof(wchar_t) == 4, "NumPy's strings are UTF-32");

#define MAX_STRING_CHARACTERS MIB

static const char *text_at(const struct array *array, const struct field *field, uint64_t index) {
    uint32_t code;
    memcpy(&code, array->data + index * array->stride + field->offset, sizeof code);
    return dictionary_text(field->dictionary, code);
}

static uniqd_status as_strings(const struct array *array, struct field *field, uniqd_error *err) {
    size_t longest = 1;
    for (uint64_t i = 0; i < array->length; i++) {
        const size_t characters = mbstowcs(NULL, text_at(array, field, i), 0);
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
    return field->dictionary || field->type == UNIQD_BF16 ||
           (field_is_time(field) && field->type != UNIQD_I64);
}

static uniqd_status add_field(const struct array *array, struct field field, struct layout *out,
                              uniqd_error *err) {
    if (field.dictionary) TRY(as_strings(array, &field, err));
    if (field_is_time(&field)) field.type = UNIQD_I64;
    if (field.type == UNIQD_BF16) {
        field.type = UNIQD_F32;
        field.bytes *= 2;
    }
    return layout_add(out, field, err);
}

static void export_numbers(const struct field *field, const char *from, char *to) {
    for (size_t i = 0; i < MAX(field->count, 1); i++) {
        if (field->type == UNIQD_BF16) memcpy(to + 4 * i + 2, from + 2 * i, 2); /* the upper half */
        else memcpy(to + 8 * i, &(int64_t){times_count(field, from + 8 * i)}, 8);
    }
}

static uniqd_status export_field(const struct array *array, const struct array *out, unsigned index,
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
                mbstowcs(string, text_at(array, field, i), exported->bytes / sizeof *string);
            memcpy(to, string, length * sizeof *string);
        } else if (is_foreign(field)) {
            export_numbers(field, from, to);
        } else {
            memcpy(to, from, field->bytes);
        }
    }
    free(string);
    return UNIQD_OK;
}

static uniqd_status fill(const struct array *array, struct array *out, uniqd_error *err) {
    const struct layout *layout = &array->layout;
    out->layout.is_record = layout->is_record;
    for (unsigned i = 0; i < layout->count; i++)
        TRY(add_field(array, layout->fields[i], &out->layout, err));
    TRY(array_reserve(out, err));
    for (unsigned i = 0; i < layout->count; i++) TRY(export_field(array, out, i, err));
    return UNIQD_OK;
}

uniqd_status array_export(struct array *array, uniqd_error *err) {
    TRY(array_fetch(array, err));
    TRY(array_compact(array, err));
    bool has_foreign = false;
    for (unsigned i = 0; i < array->layout.count; i++)
        has_foreign |= is_foreign(&array->layout.fields[i]);
    if (!has_foreign) return UNIQD_OK;
    struct array exported = {array->name, .shape = array->shape, .length = array->length};
    const uniqd_status status = fill(array, &exported, err);
    array_release(array);
    *array = exported;
    return status;
}
