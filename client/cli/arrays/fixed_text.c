#include "client/cli/arrays/fixed_text.h"

#include "client/cli/arrays/arrange.h"
#include "client/cli/table/dictionary.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

static bool has_dictionary(const struct field *field) { return field->dictionary; }

static uniqd_status as_bytes(const struct array *array, struct field *field, uniqd_error *err) {
    size_t longest = 1;
    for (uint32_t code = 0; code < dictionary_size(field->dictionary); code++)
        longest = MAX(longest, strlen(dictionary_text(field->dictionary, code)));
    if (longest > UNIQD_MAX_RECORD_BYTES)
        return error_set(err, UNIQD_E_LIMIT,
                         "%s has a text of %s, and the daemon keeps none longer than %s",
                         array->name.text, text_counted(longest, "byte").text,
                         text_grouped(UNIQD_MAX_RECORD_BYTES).text);
    field->type = UNIQD_U8;
    field->count = field->bytes = (uint32_t)longest;
    field->dictionary = NULL;
    strcpy(field->code, FIXED_TEXT_CODE);
    if (!*field->name) strcpy(field->name, FIXED_TEXT_CODE);
    return UNIQD_OK;
}

static uniqd_status write_bytes(const struct array *array, struct array *out, unsigned index,
                                uniqd_error *err) {
    const struct field *fixed = &out->layout.fields[index];
    for (uint64_t i = 0; i < array->length; i++)
        strncpy(out->memory.start + i * out->stride + fixed->offset,
                array_text(array, &array->layout.fields[index], i), fixed->bytes);
    out->layout.is_record = true;
    return UNIQD_OK;
}

uniqd_status array_to_fixed_text(struct array *array, uniqd_error *err) {
    static const struct conversion to_fixed = {has_dictionary, as_bytes, write_bytes};
    TRY(array_convert(array, &to_fixed, err));
    return array_pack(array, err);
}

static bool is_fixed_text(const struct field *field) {
    return strcmp(field->code, FIXED_TEXT_CODE) == 0;
}

static uniqd_status as_codes(const struct array *array, struct field *field, uniqd_error *err) {
    field->type = UNIQD_U32;
    field->bytes = sizeof(uint32_t);
    field->count = 0;
    *field->code = *field->axes = '\0';
    if (array->layout.count == 1) *field->name = '\0';
    return UNIQD_OK;
}

static uniqd_status write_codes(const struct array *array, struct array *out, unsigned index,
                                uniqd_error *err) {
    const struct field *fixed = &array->layout.fields[index];
    struct field *coded = &out->layout.fields[index];
    const struct coded_text text = {&coded->dictionary, out->memory.start + coded->offset,
                                    out->length, out->stride};
    TRY(dictionary_new(text.dictionary, err));
    for (uint64_t i = 0; i < array->length; i++) {
        const char *start = array->data + i * array->stride + fixed->offset;
        const struct cell cell = {start, start + strnlen(start, fixed->bytes)};
        uint32_t code;
        TRY(dictionary_add(coded->dictionary, cell, i + 1, &code, err));
        memcpy(text.codes + i * text.stride, &code, sizeof code);
    }
    out->layout.is_record = out->layout.count > 1;
    return dictionary_sort(text, err);
}

uniqd_status array_from_fixed_text(struct array *array, uniqd_error *err) {
    static const struct conversion coding = {is_fixed_text, as_codes, write_codes};
    if (!conversion_applies(&coding, &array->layout)) return UNIQD_OK;
    TRY(array_fetch(array, err));
    return array_convert(array, &coding, err);
}
