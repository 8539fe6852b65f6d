#include "client/cli/formats/named.h"

#include <inttypes.h>

#include "client/files/arrays/arrange.h"
#include "client/files/arrays/dictionary.h"
#include "client/files/arrays/time_unit.h"
#include "client/files/util/progress.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

/* The daemon knows times only as i64 and text only as bytes, so a member's note has each field's
 * code, between commas: "M8[D],,text" */

#define SENT_BYTES (64 * MIB)

struct named_container {
    uniqd_client *client;
    uniqd_named *found;
};

/* The code of a field of fixed-width text: UTF-8, padded with zeros. */
#define FIXED_TEXT_CODE "text"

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

/* Decodes the dictionary codes of a packed array. A text column becomes records of one field. */
static uniqd_status array_to_fixed_text(struct array *array, uniqd_error *err) {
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

/* The reverse, for which a named array with text is fetched. */
static uniqd_status array_from_fixed_text(struct array *array, uniqd_error *err) {
    static const struct conversion coding = {is_fixed_text, as_codes, write_codes};
    if (!conversion_applies(&coding, &array->layout)) return UNIQD_OK;
    TRY(array_fetch(array, err));
    return array_convert(array, &coding, err);
}

static uniqd_status add_field(struct layout *layout, const uniqd_field *given, const char **note,
                              uniqd_error *err) {
    struct field field = {.type = given->type,
                          .count = given->count,
                          .bytes = (uint32_t)type_size(given->type) * MAX(given->count, 1)};
    snprintf(field.name, sizeof field.name, "%s", given->name ? given->name : "");
    if (layout->is_record && !*field.name)
        snprintf(field.name, sizeof field.name, "f%u", layout->count);
    if (field.count) snprintf(field.axes, sizeof field.axes, "%" PRIu32, field.count);
    const size_t length = strcspn(*note, ",");
    snprintf(field.code, sizeof field.code, "%.*s", (int)length, *note);
    *note += length + ((*note)[length] == ',');
    const bool is_time =
        field.type == UNIQD_I64 && time_unit_parse(field.code, &(struct time_unit){0});
    const bool is_text = field.type == UNIQD_U8 && strcmp(field.code, FIXED_TEXT_CODE) == 0;
    if (!is_time && !is_text) *field.code = '\0';
    layout->size = given->offset;
    return layout_add(layout, field, err);
}

static uniqd_status read_layout(const uniqd_member *member, struct layout *out, uniqd_error *err) {
    const uniqd_record *record = member->array.record;
    const char *note = member->note;
    out->is_record = member->array.type == UNIQD_RECORD;
    if (!out->is_record)
        return add_field(out, &(uniqd_field){.type = member->array.type}, &note, err);
    if (!record->field_count)
        return add_field(out, &(uniqd_field){"bytes", UNIQD_U8, 0, record->size}, &note, err);
    uint32_t end = 0;
    for (unsigned i = 0; i < record->field_count; i++) {
        out->is_picked |= record->fields[i].offset < end; /* NumPy's files want them in order */
        TRY(add_field(out, &record->fields[i], &note, err));
        end = out->size;
    }
    out->size = record->size;
    return UNIQD_OK;
}

static uniqd_status load_member(struct container *container, unsigned index, struct array *out,
                                uniqd_error *err) {
    _Static_assert((int)UNIQD_MAX_RANK <= (int)MAX_AXES, "every stored shape must fit");
    const struct named_container *named = container->state;
    const uniqd_member *member = &named->found->members[index];
    out->shape.rank = member->rank;
    for (unsigned axis = 0; axis < member->rank; axis++)
        out->shape.axes[axis] = member->shape[axis];
    out->named.client = named->client;
    out->named.reference = member->array.named;
    TRY(read_layout(member, &out->layout, err));
    TRY(array_measure(out, err));
    return array_from_fixed_text(out, err);
}

static void close_named(void *state) { uniqd_named_free(((struct named_container *)state)->found); }

static const struct container_format format = {"member", .load = load_member, .close = close_named};

uniqd_status named_open(uniqd_client *client, const char *name, struct input *input,
                        uniqd_error *err) {
    struct container *container = input->container;
    TRY(container_begin(container, &format, sizeof(struct named_container), err));
    struct named_container *named = container->state;
    named->client = client;
    TRY(uniqd_lookup(client, name, &named->found, err));
    uniqd_named_fix_version(named->found); /* a command may be many jobs */
    for (unsigned i = 0; i < named->found->entry.member_count; i++)
        TRY(container_add(container, named->found->members[i].name, SIZE_MAX, err));
    input->is_container = container->count != 1 || *container->names[0];
    return input->is_container ? UNIQD_OK : load_member(container, 0, input->array, err);
}

static uniqd_status make_note(const struct array *array, char note[UNIQD_MAX_NOTE + 1],
                              uniqd_error *err) {
    size_t used = 0, needed = 0;
    for (unsigned i = 0; i < array->layout.count; i++) {
        const struct field *field = &array->layout.fields[i];
        used += strlen(field->code) + 1;
        if (used <= UNIQD_MAX_NOTE)
            stpcpy(stpcpy(note + used - strlen(field->code) - 1, field->code), ",");
        if (*field->code) needed = used - 1;
    }
    if (needed >= UNIQD_MAX_NOTE)
        return error_set(err, UNIQD_E_LIMIT, "%s has too many fields of times or text",
                         array->name.text);
    note[needed] = '\0';
    return UNIQD_OK;
}

uniqd_status named_write(uniqd_writer *writer, const char *name, struct array *array,
                         uniqd_error *err) {
    char note[UNIQD_MAX_NOTE + 1];
    TRY(array_pack(array, err));
    TRY(array_to_fixed_text(array, err));
    TRY(make_note(array, note, err));
    const uniqd_array all = array_view(array);
    const uint64_t step = SENT_BYTES / array->stride;
    const uniqd_member member = {name, uniqd_subarray(all, 0, step), array->shape.axes,
                                 array->shape.rank, .note = note};
    progress_begin("storing", array->name.text, array->length);
    TRY(uniqd_put_member(writer, &member, err));
    for (uint64_t first = step; first < array->length; first += step) {
        progress_add(step);
        TRY(uniqd_put_more(writer, uniqd_subarray(all, first, step), err));
    }
    return memory_check_file(array->data, err);
}
