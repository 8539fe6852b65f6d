/* Gathering an array's elements by their indices, as NumPy's take does. */
#pragma once

#include "client/files/arrays/array.h"

/* From an array in this process, in the order in which it is stored. *out is 1-D and has its name.
 * The caller ends it with array_release(), also after a failure. */
uniqd_status array_take(const struct array *array, const uint64_t *indices, uint64_t count,
                        struct array *out, uniqd_error *err);

/* The same, in place of the array. */
uniqd_status array_keep(struct array *array, const uint64_t *indices, uint64_t count,
                        uniqd_error *err);
