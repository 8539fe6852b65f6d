#include "client/cli/formats/named.h"

#include <inttypes.h>

#include "client/cli/arrays/times.h"
#include "client/files/arrays/arrange.h"
#include "client/files/arrays/columns.h"
#include "client/files/arrays/time_unit.h"
#include "client/files/util/progress.h"
#include "proto/model/children.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

#define SENT_BYTES (64 * MIB)

struct named_container {
    uniqd_client *client;
    uniqd_named *found;
};

/* The nth of a member. */
static struct field field_of(uniqd_field given, const uniqd_member *member, unsigned nth,
                             bool is_record) {
    struct field field = {.type = given.type,
                          .count = given.count,
                          .bytes = (uint32_t)type_size(given.type) * MAX(given.count, 1)};
    snprintf(field.name, sizeof field.name, "%s", given.name ? given.name : "");
    if (is_record && !*field.name) snprintf(field.name, sizeof field.name, "f%u", nth);
    if (field.count) snprintf(field.axes, sizeof field.axes, "%" PRIu32, field.count);
    if (!field_is_time(&field)) return field;
    const uniqd_time_unit unit = member->units[nth];
    const bool is_date = field_is_date(&field);
    const struct time_unit ours = {is_date, unit.base - UNIQD_YEARS, MAX(unit.multiple, 1)};
    snprintf(field.code, sizeof field.code, "%.23s",
             unit.base ? time_unit_code(ours).text
             : is_date ? "M8"
                       : "m8");
    field.has_zone = unit.has_zone;
    return field;
}

static uniqd_status read_layout(const uniqd_member *member, struct layout *out, uniqd_error *err) {
    const uniqd_record *record = member->array.record;
    out->is_record = member->array.type == UNIQD_RECORD;
    if (!out->is_record || !record->field_count) {
        const uniqd_field only = out->is_record ? (uniqd_field){"bytes", UNIQD_U8, 0, record->size}
                                                : (uniqd_field){.type = member->array.type};
        return layout_add(out, field_of(only, member, 0, false), err);
    }
    for (unsigned i = 0; i < record->field_count; i++) {
        /* NumPy's files want them in order. */
        out->is_picked |= record->fields[i].offset < out->size;
        out->size = record->fields[i].offset;
        TRY(layout_add(out, field_of(record->fields[i], member, i, true), err));
    }
    out->size = record->size;
    return UNIQD_OK;
}

static uniqd_status read_columns(const uniqd_member *member, struct array *out, uniqd_error *err) {
    const uint32_t count = uniqd_column_count(member->array);
    out->layout.is_record = array_value_type(&member->array) == UNIQD_RECORD;
    for (uint32_t i = 0; i < count; i++) {
        const uniqd_column stored = uniqd_column_at(member->array, i);
        struct array_column column = {.values.view = stored.values,
                                      .offsets.view = stored.offsets,
                                      .missing.view = stored.missing};
        uniqd_field given = {stored.name,
                             .type = stored.offsets.type ? UNIQD_TEXT : stored.values.type};
        const uniqd_record *items = stored.values.record;
        if (items) { /* a field that is an array */
            given.type = column.values.view.type =
                items->field_count ? items->fields->type : UNIQD_U8;
            given.count = items->size / (uint32_t)type_size(given.type);
            column.values.view.record = NULL;
            if (!stored.values.stride) column.values.view.stride = items->size;
        }
        TRY(array_add_column(out, field_of(given, member, i, out->layout.is_record), &column, err));
    }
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
    if (array_is_zip(&member->array)) return read_columns(member, out, err);
    out->named.reference = member->array.named;
    out->named.offset = member->array.offset;
    TRY(read_layout(member, &out->layout, err));
    return array_measure(out, err);
}

static void close_named(void *state) { uniqd_named_free(((struct named_container *)state)->found); }

static const struct container_format format = {"member", .load = load_member, .close = close_named};
static const struct container_format table_format = {"column", true, load_member,
                                                     .close = close_named};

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
    if (container->count && strcmp(named->found->members->note, UNIQD_COLUMN_NOTE) == 0)
        container->format = &table_format;
    input->is_container = container->count != 1 || *container->names[0];
    return input->is_container ? UNIQD_OK : load_member(container, 0, input->array, err);
}

static uniqd_time_unit stored_unit(const struct field *field) {
    if (!field_is_time(field) || !strchr(field->code, '[')) return (uniqd_time_unit){0};
    const struct time_unit unit = times_unit(field);
    return (uniqd_time_unit){UNIQD_YEARS + unit.base, (uint32_t)unit.multiple, field->has_zone};
}

uniqd_status named_write(uniqd_writer *writer, const char *name, struct array *array,
                         bool is_from_table, uniqd_error *err) {
    TRY(array_pack(array, err));
    uniqd_time_unit units[UNIQD_MAX_FIELDS];
    for (unsigned i = 0; i < array->layout.count; i++)
        units[i] = stored_unit(&array->layout.fields[i]);
    const uniqd_array all = array_view(array);
    const uint64_t step = array->columns ? array->length : SENT_BYTES / array->stride;
    const uniqd_member member = {name,
                                 uniqd_subarray(all, 0, step),
                                 array->shape.axes,
                                 array->shape.rank,
                                 is_from_table ? UNIQD_COLUMN_NOTE : NULL,
                                 units};
    progress_begin("storing", array->name.text, array->length);
    TRY(uniqd_put_member(writer, &member, err));
    for (uint64_t first = step; first < array->length; first += step) {
        progress_add(step);
        TRY(uniqd_put_more(writer, uniqd_subarray(all, first, step), err));
    }
    return array_check_file(array, err);
}
