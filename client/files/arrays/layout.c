#include "client/files/arrays/layout.h"

#include <stdlib.h>
#include <string.h>

#include "client/files/util/text.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

uniqd_status layout_add(struct layout *layout, struct field field, uniqd_error *err) {
    if (layout->count == MAX_FILE_FIELDS)
        return error_set(err, UNIQD_E_LIMIT, "it has more than %d fields", MAX_FILE_FIELDS);
    if (!(layout->count & (layout->count - 1))) { /* the capacity doubles at each power of two */
        struct field *grown = reallocarray(layout->fields, MAX(2 * layout->count, 1), sizeof field);
        if (!grown) return error_set(err, UNIQD_E_NOMEM, "no memory for its fields");
        layout->fields = grown;
    }
    field.offset = layout->size;
    layout->fields[layout->count++] = field;
    layout->size += field.bytes;
    return UNIQD_OK;
}

uniqd_status layout_of_number(uniqd_type type, struct layout *out, uniqd_error *err) {
    *out = (struct layout){0};
    return layout_add(out, (struct field){.type = type, .bytes = (uint32_t)type_size(type)}, err);
}

uniqd_status layout_copy(const struct layout *layout, bool packed, struct layout *out,
                         uniqd_error *err) {
    *out = (struct layout){layout->is_record, .is_picked = layout->is_picked && !packed,
                           .is_listed = layout->is_listed};
    for (unsigned i = 0; i < layout->count; i++) {
        struct field field = layout->fields[i];
        field.big_endian = false;
        if (!packed) out->size = field.offset;
        TRY(layout_add(out, field, err));
    }
    if (!packed) out->size = layout->size;
    return UNIQD_OK;
}

const struct field *layout_field_named(const struct layout *layout, const char *name) {
    for (unsigned i = 0; i < layout->count; i++)
        if (strcmp(layout->fields[i].name, name) == 0) return &layout->fields[i];
    return NULL;
}

static uniqd_status refuse_name(const struct layout *layout, const char *name, uniqd_error *err) {
    struct suggestion suggestion = {.typed = name};
    for (unsigned i = 0; i < layout->count; i++)
        suggestion_consider(&suggestion, layout->fields[i].name);
    return suggestion_refuse(&suggestion, "field", layout->count, err);
}

/* The fields keep the offsets that they have in layout. */
static uniqd_status collect(const struct layout *layout, const char *names, struct layout *out,
                            uniqd_error *err) {
    const char *separators = layout_field_named(layout, names) ? "" : ",";
    for (const char *next = names;; next++) {
        char name[MAX_NAME_BYTES + 2];
        const size_t length = strcspn(next, separators);
        snprintf(name, sizeof name, "%.*s", (int)MIN(length, sizeof name), next);
        const struct field *field = layout_field_named(layout, name);
        if (!field) return refuse_name(layout, name, err);
        if (layout_field_named(out, name))
            return error_set(err, UNIQD_E_INVALID, "the field '%s' is named twice",
                             text_shortened(name).text);
        out->size = field->offset;
        TRY(layout_add(out, *field, err));
        next += length;
        if (!*next) return UNIQD_OK;
    }
}

uniqd_status layout_pick(struct layout *layout, const char *names, uint32_t *skipped,
                         uniqd_error *err) {
    if (!layout->is_record)
        return error_set(err, UNIQD_E_INVALID, "it holds plain %s, so it has no field '%s'",
                         field_type_name(layout->fields), text_shortened(names).text);
    struct layout picked = {.is_picked = true, .is_listed = true};
    const uniqd_status status = collect(layout, names, &picked, err);
    uint32_t start = layout->size, end = 0;
    for (unsigned i = 0; i < picked.count; i++) {
        start = MIN(start, picked.fields[i].offset);
        end = MAX(end, picked.fields[i].offset + picked.fields[i].bytes);
    }
    for (unsigned i = 0; i < picked.count; i++) picked.fields[i].offset -= start;
    picked.size = end - start;
    picked.is_record = picked.count != 1 || picked.fields[0].count;
    layout_release(layout);
    *layout = picked;
    *skipped = start;
    return status;
}

static const char *remedy_for(const struct field *field) {
    if (strcmp(field->code, "V2") == 0) return "; if they are bfloat16, give the dtype bf16";
    if (strcmp(field->code, "V1") == 0) return "; if they are float8_e4m3fn, give the dtype f8e4m3";
    return "";
}

uniqd_status layout_check_types(const struct layout *layout, uniqd_error *err) {
    for (unsigned i = 0; i < layout->count; i++) {
        const struct field *field = &layout->fields[i];
        if (field->unsupported && !layout->is_record)
            return error_set(err, UNIQD_E_INVALID, "it holds %s ('%s'), which are not supported%s",
                             field->unsupported, field->code, remedy_for(field));
        if (field->unsupported)
            return error_set(err, UNIQD_E_INVALID,
                             "its field '%s' holds %s, which are not supported; name the others, "
                             "as FILE:F1,F2",
                             text_shortened(field->name).text, field->unsupported);
    }
    return UNIQD_OK;
}

uniqd_status layout_describe(struct layout *layout, uniqd_error *err) {
    if (layout->count > UNIQD_MAX_FIELDS)
        return error_set(err, UNIQD_E_LIMIT,
                         "its %u fields are past the limit of %d; name some, as FILE:F1,F2",
                         layout->count, UNIQD_MAX_FIELDS);
    TRY(layout_check_types(layout, err));
    uint64_t bytes = 0;
    for (unsigned i = 0; i < layout->count; i++) {
        const struct field *field = &layout->fields[i];
        const char *name = strlen(field->name) <= UNIQD_MAX_FIELD_NAME ? field->name : NULL;
        layout->described[i] = (uniqd_field){name, field->type, field->offset, field->count};
        bytes += field_is_text(field) ? type_size(UNIQD_TEXT) : field->bytes;
    }
    if (bytes > UNIQD_MAX_RECORD_BYTES)
        return error_set(err, UNIQD_E_LIMIT,
                         "its fields take %s, past the limit of %d; name fewer, as FILE:F1,F2",
                         text_counted(bytes, "byte").text, UNIQD_MAX_RECORD_BYTES);
    layout->record = (uniqd_record){layout->size, layout->count, layout->described};
    return UNIQD_OK;
}

uniqd_type layout_type(const struct layout *layout) {
    return layout->is_record ? UNIQD_RECORD : layout->fields[0].type;
}

bool layout_is_big_endian(const struct layout *layout) {
    for (unsigned i = 0; i < layout->count; i++)
        if (layout->fields[i].big_endian) return true;
    return false;
}

bool field_is_float(const struct field *field) {
    return type_kind(type_part(field->type)) == KIND_FLOAT;
}

bool field_is_time(const struct field *field) { return type_is_time(field->type); }

bool field_is_date(const struct field *field) { return field->type == UNIQD_TIME; }

unsigned layout_date_count(const struct layout *layout) {
    unsigned count = 0;
    for (unsigned i = 0; i < layout->count; i++) count += field_is_date(&layout->fields[i]);
    return count;
}

bool field_is_text(const struct field *field) { return field->type == UNIQD_TEXT; }

unsigned layout_text_count(const struct layout *layout) {
    unsigned count = 0;
    for (unsigned i = 0; i < layout->count; i++) count += field_is_text(&layout->fields[i]);
    return count;
}

const char *field_type_name(const struct field *field) {
    return *field->code ? field->code : type_name(field->type);
}

const char *layout_type_name(const struct layout *layout) {
    return layout->is_record ? "record" : field_type_name(layout->fields);
}

void layout_release(struct layout *layout) {
    free(layout->fields);
    layout->fields = NULL;
    layout->count = 0;
}
