#include "client/lib/memory/zip.h"

#include <stdio.h>
#include <stdlib.h>

#include "proto/util/base.h"
#include "proto/util/error.h"

uniqd_array zip_child(const uniqd_array *zip, uint32_t index) {
    const uniqd_array *child = &zip->children[index];
    if (!zip_is_part(zip)) return *child;
    const uint64_t first = zip_first(zip);
    const uint64_t early = child->type == UNIQD_BITS && zip->length ? first % 8 : 0;
    uniqd_array whole = *zip;
    whole.length += first;
    return zip_child_slice(&whole, index, first - early, zip->length + early);
}

static uniqd_status validate_child(const uniqd_array *zip, uint32_t index, const char *what,
                                   uniqd_error *err) {
    if (!zip->children[index].type) return error_set(err, UNIQD_E_INVALID, "%s has no type", what);
    TRY(array_validate(&zip->children[index], what, err));
    if (!zip_is_part(zip)) return zip_validate_child(zip, index, what, err);
    /* The whole is no longer known, but reaches at least to the part's end. */
    uniqd_array whole = *zip;
    whole.length += zip_first(zip);
    const uniqd_array child = zip_child_slice(&whole, index, 0, whole.length);
    const uniqd_record record = {zip->record->size, 1, &zip->record->fields[index]};
    whole.record = &record;
    whole.children = &child;
    return zip_validate_child(&whole, 0, what, err);
}

uniqd_status zip_validate(const uniqd_array *zip, uniqd_error *err) {
    TRY(array_validate_type(zip, "the zip", err));
    if (!zip->record->field_count)
        return error_set(err, UNIQD_E_INVALID, "the zip has children, but no fields for them");
    if (zip->data || zip->handle || zip->named || zip->stream ||
        ((zip->offset || zip->stride) && !zip_is_part(zip)))
        return error_set(err, UNIQD_E_INVALID,
                         "the zip is made of other arrays, so only they can have memory, an offset "
                         "or a stride");
    if (MAX(zip->length, zip_first(zip)) > MAX_ARRAY_BYTES / zip->record->size)
        return error_set(err, UNIQD_E_LIMIT, "the zip is past the limit of 2^48 bytes");
    uint32_t number = 0;
    FOR_EACH_COLUMN (column, zip->record) {
        for (uint32_t i = column.values; i < column.end; i++) {
            if (validate_child(zip, i, "", NULL) == UNIQD_OK) continue;
            char what[32];
            snprintf(what, sizeof what, "column %u%s", number,
                     i == column.offsets   ? "'s offsets"
                     : i == column.missing ? "'s missing"
                                           : "");
            return validate_child(zip, i, what, err);
        }
        number++;
    }
    return UNIQD_OK;
}

uniqd_status zip_describe(const uniqd_array *zip, struct zip_description **out, uniqd_error *err) {
    const uint32_t count = zip->record->field_count;
    typedef char field_name[UNIQD_MAX_FIELD_NAME + 1];
    const size_t each = sizeof(uniqd_array) + sizeof(uniqd_field) + sizeof(struct child_layout) +
                        sizeof(field_name);
    struct zip_description *description = calloc(1, sizeof *description + count * each);
    if (!description) return error_set(err, UNIQD_E_NOMEM, "no memory to describe a zip");
    uniqd_field *fields = (uniqd_field *)(description->children + count);
    struct child_layout *layouts = (struct child_layout *)(fields + count);
    field_name *names = (field_name *)(layouts + count);
    description->record = (uniqd_record){zip->record->size, count, fields};
    for (uint32_t i = 0; i < count; i++) {
        uniqd_array *child = &description->children[i];
        fields[i] = zip->record->fields[i];
        if (fields[i].name)
            fields[i].name = memcpy(names[i], fields[i].name, strlen(fields[i].name));
        *child = zip_child(zip, i);
        if (!child->record) continue;
        const uniqd_array like = child_for_field(&fields[i], 0, &layouts[i]);
        child->record = like.record;
        child->type = like.type;
    }
    *out = description;
    return UNIQD_OK;
}
