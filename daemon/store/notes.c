#include "daemon/store/notes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/util/base.h"
#include "proto/util/unicode.h"

/* Reading the codes */

struct note_code {
    uniqd_type type; /* TIME, DURATION or TEXT; none if the code does not fit */
    uniqd_time_unit unit;
    uint32_t width; /* of each text, in the field's numbers */
};

static struct note_code read_time(const char *text) {
    struct note_code code = {*text == 'M' ? UNIQD_TIME : UNIQD_DURATION, .unit.multiple = 1};
    if (text[1] != '8' || (text[2] && text[2] != '[')) return (struct note_code){0};
    if (!text[2]) return code;
    const size_t digits = strspn(text + 3, "0123456789");
    const uint64_t multiple = digits ? strtoull(text + 3, NULL, 10) : 1;
    const char *rest = text + 3 + digits, *name;
    code.unit.multiple = (uint32_t)multiple;
    while (multiple && multiple <= INT32_MAX && (name = time_base_name(++code.unit.base)))
        if (strncmp(rest, name, strlen(name)) == 0 && strcmp(rest + strlen(name), "]") == 0)
            return code;
    return (struct note_code){0};
}

static struct note_code read_text(const char *text, const uniqd_field *field) {
    const size_t digits = strspn(text + 1, "0123456789");
    const bool is_numpy = digits && !text[1 + digits];
    uint64_t width = 0;
    if (field->type == UNIQD_U8 && strcmp(text, "text") == 0) width = field->count;
    else if (is_numpy && field->type == (*text == 'S' ? UNIQD_U8 : *text == 'U' ? UNIQD_U32 : 0))
        width = strtoull(text + 1, NULL, 10);
    if (!width || !field->count || field->count % width) return (struct note_code){0};
    return (struct note_code){UNIQD_TEXT, .width = (uint32_t)width};
}

/* Takes the next code off the note. */
static struct note_code next_code(const char **note, const uniqd_field *field) {
    char text[24] = "";
    const size_t length = strcspn(*note, ",");
    if (length < sizeof text) memcpy(text, *note, length);
    *note += length + ((*note)[length] == ',');
    const bool is_time = field->type == UNIQD_I64 && (*text == 'M' || *text == 'm');
    return is_time ? read_time(text) : read_text(text, field);
}

/* An array of numbers is as a record of one field. */
static uniqd_record record_of(const uniqd_array *array, uniqd_field *only) {
    *only = (uniqd_field){.type = array->type};
    return array->record ? *array->record : (uniqd_record){(uint32_t)element_size(array), 1, only};
}

bool note_has_codes(const uniqd_member *member) {
    const uniqd_record record = record_of(&member->array, &(uniqd_field){0});
    const char *note = member->array.children ? "" : member->note;
    for (uint32_t i = 0; i < record.field_count && *note; i++)
        if (next_code(&note, &record.fields[i]).type) return true;
    return false;
}

/* Describing the member anew */

/* A field may hold several texts, which become the columns NAME.0, NAME.1 and so on. */
static bool add_texts(struct noted_member *out, const uniqd_field *field, uint32_t width,
                      uint32_t *column) {
    const uint32_t count = field->count / width, bytes = width * (uint32_t)type_size(field->type);
    for (uint32_t i = 0; i < count; i++, (*column)++) {
        const uint32_t index = out->record.field_count;
        if (index + 2 > UNIQD_MAX_FIELDS) return false;
        out->fields[index] = (uniqd_field){field->name, .type = UNIQD_TEXT};
        out->fields[index + 1] = (uniqd_field){.type = UNIQD_OFFSETS};
        out->sources[index] =
            (struct field_source){field->offset + i * bytes, bytes, field->type == UNIQD_U32};
        out->record.field_count += 2;
        if (count == 1 || !field->name || !*field->name) continue;
        out->fields[index].name = out->names[index];
        if (snprintf(out->names[index], sizeof *out->names, "%s.%u", field->name, i) >
            UNIQD_MAX_FIELD_NAME)
            return false;
    }
    return true;
}

static bool describe(const uniqd_member *original, bool takes_text, struct noted_member *out) {
    const uniqd_record record = record_of(&original->array, &(uniqd_field){0});
    out->original = original;
    out->member = *original;
    out->member.units = out->units;
    out->record = (uniqd_record){record.size, 0, out->fields};
    const char *note = original->note;
    bool says_more = false;
    for (uint32_t i = 0, column = 0; i < record.field_count; i++) {
        uniqd_field field = record.fields[i];
        const bool has_code = *note && *note != ',';
        const struct note_code code = next_code(&note, &field);
        if (code.type == UNIQD_TEXT && takes_text) {
            /* uniqctl had to name a lone column, and dropped that name when it read it. */
            if (record.field_count == 1 && *original->note == 't') field.name = NULL;
            out->member.array.children = out->children;
            if (!add_texts(out, &field, code.width, &column)) return false;
            continue;
        }
        if (out->record.field_count == UNIQD_MAX_FIELDS) return false;
        if (type_is_time(code.type)) field.type = code.type;
        else says_more |= has_code;
        out->units[column++] = code.unit;
        out->sources[out->record.field_count] = (struct field_source){
            field.offset, .bytes = (uint32_t)type_size(field.type) * MAX(field.count, 1)};
        out->fields[out->record.field_count++] = field;
    }
    if (!says_more && !*note) out->member.note = "";
    uniqd_array *array = &out->member.array;
    if (array->children) out->record = record_lay_out(out->fields, out->record.field_count);
    if (array->record) array->record = &out->record;
    else array->type = out->fields->type;
    return array_validate_type(array, "", NULL) == UNIQD_OK;
}

void noted_read(const uniqd_member *original, struct noted_member *out) {
    if (!describe(original, true, out)) describe(original, false, out);
}

/* Converting the data */

enum { MAX_UTF8_BYTES = 7 }; /* for 32 bits */

/* A number that is no character is encoded by the same rule, so texts still differ and sort as they
 * did. */
static size_t encode_utf8(uint32_t character, uint8_t *to) {
    unsigned size = utf8_bytes(character);
    while (size > 1 && size < MAX_UTF8_BYTES && character >> (5 * size + 1)) size++;
    utf8_put(character, size, (char *)to);
    return size;
}

struct text_buffer {
    uint8_t bytes[UNIQD_MAX_RECORD_BYTES / sizeof(uint32_t) * MAX_UTF8_BYTES];
};

static const char *value_at(const struct noted_member *noted, uint32_t field, uint64_t row) {
    const uniqd_array *array = &noted->original->array;
    return (const char *)array->data + row * array->record->size + noted->sources[field].offset;
}

/* Gives its length, without the zeros that pad it. */
static size_t text_at(const struct noted_member *noted, uint32_t field, uint64_t row,
                      struct text_buffer *out) {
    const struct field_source *source = &noted->sources[field];
    const char *value = value_at(noted, field, row);
    size_t length = source->is_utf32 ? 0 : source->bytes;
    memcpy(out->bytes, value, length);
    for (uint32_t at = 0, character; source->is_utf32 && at < source->bytes;
         at += sizeof character) {
        memcpy(&character, value + at, sizeof character);
        length += encode_utf8(character, out->bytes + length);
    }
    while (length && !out->bytes[length - 1]) length--;
    return length;
}

void noted_measure(struct noted_member *noted) {
    struct text_buffer text;
    for (uint32_t i = 0; i < noted->record.field_count; i++) noted->children[i].length = 0;
    for (uint64_t row = 0; row < noted->member.array.length; row++)
        for (uint32_t i = 0; i < noted->record.field_count; i++)
            if (noted->fields[i].type == UNIQD_TEXT)
                noted->children[i].length += text_at(noted, i, row, &text);
}

/* Gives where the next starts. */
static uint64_t convert_text(const struct noted_member *noted, const uniqd_array *zip,
                             uint32_t field, uint64_t row, uint64_t start) {
    const uniqd_array *bytes = &zip->children[field], *offsets = bytes + 1;
    struct text_buffer text;
    const size_t length = text_at(noted, field, row, &text);
    /* The file may have been written to since it was measured, which fails its next check. */
    const uint64_t end = MIN(start + length, bytes->length);
    memcpy((char *)zip->data + bytes->offset + start, text.bytes, end - start);
    const size_t size = element_size(offsets);
    memcpy((char *)zip->data + offsets->offset + (row + 1) * size, &end, size);
    return end;
}

void noted_convert(const struct noted_member *noted, const uniqd_array *zip) {
    uint64_t ends[UNIQD_MAX_FIELDS] = {0};
    for (uint64_t row = 0; row < zip->length; row++)
        FOR_EACH_COLUMN (column, zip->record) {
            const uint32_t i = column.values, bytes = noted->sources[i].bytes;
            if (column.offsets != NO_FIELD) ends[i] = convert_text(noted, zip, i, row, ends[i]);
            else
                memcpy((char *)zip->data + zip->children[i].offset + row * bytes,
                       value_at(noted, i, row), bytes);
        }
}
