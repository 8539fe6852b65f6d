/* Copying an array into another layout: one that the library can read, or other field types. */
#pragma once

#include "client/files/arrays/array.h"

/* Leaves the elements aligned, in the machine's byte order and flattened in that order. */
uniqd_status array_arrange(struct array *array, enum order order, uniqd_error *err);

/* Leaves them packed and in C order too, without the fields that were not picked. */
uniqd_status array_pack(struct array *array, uniqd_error *err);

/* Downloads them, if the daemon has them. */
uniqd_status array_fetch(struct array *array, uniqd_error *err);

/* Always copies, so that array->memory holds elements that can be rewritten. */
uniqd_status array_own(struct array *array, uniqd_error *err);

/* Makes records, with a field for each array of plain values; those have one shape, and names in
 * their only field. *out has a name. */
uniqd_status array_join(struct array *parts, unsigned count, struct array *out, uniqd_error *err);

struct conversion {
    bool (*applies_to)(const struct field *field);
    /* Changes a copy of one of the array's fields into what it will be. */
    uniqd_status (*describe)(const struct array *array, struct field *field, uniqd_error *err);
    /* Writes that field of each element of out, which starts zeroed. */
    uniqd_status (*write)(const struct array *array, struct array *out, unsigned index,
                          uniqd_error *err);
};

bool conversion_applies(const struct conversion *conversion, const struct layout *layout);

/* The array is in memory and in C order. If the conversion applies, a packed copy replaces it. */
uniqd_status array_convert(struct array *array, const struct conversion *conversion,
                           uniqd_error *err);
