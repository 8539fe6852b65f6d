/* Remaking an array with some of its fields in another form. */
#pragma once

#include "client/cli/arrays/array.h"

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
