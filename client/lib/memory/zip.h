/* Zips whose descriptions the library keeps, and parts of zips. */
#pragma once

#include <uniqd.h>

#include "proto/model/children.h"
#include "proto/model/zip_layout.h"

/* One allocation, which also holds all that the record and the children point to. */
struct zip_description {
    uniqd_record record;
    uniqd_array memory; /* that the children lie in, if a client allocated it for them */
    uniqd_array children[];
};

/* Checks a zip or a part of one, whose children need no data. Messages count its columns. */
uniqd_status zip_validate(const uniqd_array *zip, uniqd_error *err);

/* A copy for a valid zip, or for a part, of which it has the children. End it with free(). */
uniqd_status zip_describe(const uniqd_array *zip, struct zip_description **out, uniqd_error *err);

static inline uniqd_array zip_of(const struct zip_description *description, uint64_t length) {
    return (uniqd_array){UNIQD_RECORD, length, .record = &description->record,
                         .children = description->children};
}

/* uniqd_subarray() has nowhere to put new children. So a part keeps those of the whole, and has the
 * offset and the stride that it would have in packed records. */
static inline bool zip_is_part(const uniqd_array *array) {
    return array->stride && array_is_zip(array) && array->record &&
           array->stride == array->record->size;
}

static inline uint64_t zip_first(const uniqd_array *zip) {
    return zip_is_part(zip) ? zip->offset / zip->record->size : 0;
}

/* What a zip or a part uses of a child. Its first bit is number zip_first() % 8 of that. */
uniqd_array zip_child(const uniqd_array *zip, uint32_t index);
