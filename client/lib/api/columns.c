/* Making a zip of columns, and walking the columns of one. */
#include <stdlib.h>

#include "client/lib/api/common.h"
#include "client/lib/memory/zip.h"

/* A column of records stands for a field that is an array. */
static uniqd_field field_for(const uniqd_column *column) {
    const uniqd_array *values = &column->values;
    const uniqd_record *record = values->record;
    uniqd_field field = {column->name, .type = values->type};
    if (column->offsets.type) {
        field.type = UNIQD_TEXT;
    } else if (values->type == UNIQD_BITS) {
        field.type = UNIQD_BOOL;
    } else if (record && record->field_count == 1 && record->fields) {
        field.type = record->fields->type;
        field.count = record->fields->count;
    } else if (record && !record->field_count) {
        field.type = UNIQD_U8;
        field.count = record->size;
    }
    return field;
}

struct field_list {
    uniqd_field fields[UNIQD_MAX_FIELDS];
    uniqd_array children[UNIQD_MAX_FIELDS];
    uint32_t count;
};

static uniqd_status add_field(struct field_list *list, uniqd_field field, uniqd_array child,
                              uniqd_error *err) {
    if (!child.type) return UNIQD_OK;
    if (list->count == UNIQD_MAX_FIELDS)
        return error_set(
            err, UNIQD_E_LIMIT,
            "the columns are past the limit of %d arrays, with their offsets and masks",
            UNIQD_MAX_FIELDS);
    list->fields[list->count] = field;
    list->children[list->count++] = child;
    return UNIQD_OK;
}

uniqd_status uniqd_zip_columns(const uniqd_column *columns, uint32_t count, uint64_t length,
                               uniqd_array *out, uniqd_error *err) {
    if (!count) return error_set(err, UNIQD_E_INVALID, "a zip needs at least one column");
    REQUIRE(columns);
    REQUIRE(out);
    struct field_list list;
    list.count = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uniqd_column *column = &columns[i];
        if (!column->values.type)
            return error_set(err, UNIQD_E_INVALID, "column %u has no values", i);
        TRY(add_field(&list, field_for(column), column->values, err));
        TRY(add_field(&list, (uniqd_field){.type = UNIQD_OFFSETS}, column->offsets, err));
        TRY(add_field(&list, (uniqd_field){.type = UNIQD_MISSING}, column->missing, err));
    }
    const uniqd_record record = record_lay_out(list.fields, list.count);
    const uniqd_array zip = {UNIQD_RECORD, length, .record = &record, .children = list.children};
    TRY(zip_validate(&zip, err));
    struct zip_description *description;
    TRY(zip_describe(&zip, &description, err));
    *out = zip_of(description, length);
    return UNIQD_OK;
}

void uniqd_zip_free(uniqd_array zip) {
    if (array_is_zip(&zip)) free(CONTAINER_OF(zip.record, struct zip_description, record));
}

static bool is_zip_with_fields(const uniqd_array *array) {
    return array_is_zip(array) && array->record && array->record->fields;
}

uint32_t uniqd_column_count(uniqd_array array) {
    if (!is_zip_with_fields(&array)) return array.type != UNIQD_NO_TYPE;
    uint32_t count = 0;
    FOR_EACH_COLUMN (column, array.record) count++;
    return count;
}

static uniqd_array child_or_none(const uniqd_array *zip, uint32_t index) {
    if (index == NO_FIELD) return (uniqd_array){0};
    uniqd_array child = zip_child(zip, index);
    if (child.type == UNIQD_BITS && zip_first(zip) % 8) child.length = 0;
    return child;
}

uniqd_column uniqd_column_at(uniqd_array array, uint32_t index) {
    if (!is_zip_with_fields(&array))
        return index ? (uniqd_column){0} : (uniqd_column){.values = array};
    FOR_EACH_COLUMN (column, array.record)
        if (!index--)
            return (uniqd_column){
                array.record->fields[column.values].name, child_or_none(&array, column.values),
                child_or_none(&array, column.offsets), child_or_none(&array, column.missing)};
    return (uniqd_column){0};
}
