/* Copying an array into another layout: one that the library can read, or other field types. */
#pragma once

#include "client/files/arrays/fetch.h"

/* Leaves the elements in the machine's byte order and flattened in that order. NumPy's
 * strings become text, and so the fields of such an array lie apart. */
uniqd_status array_arrange(struct array *array, enum order order, uniqd_error *err);

/* Only the latter. */
uniqd_status array_decode_strings(struct array *array, uniqd_error *err);

/* Leaves them packed and in C order too, without the fields that were not picked, unless the fields
 * lie apart. */
uniqd_status array_pack(struct array *array, uniqd_error *err);

/* Copies packed elements, so that array->memory holds elements that can be rewritten. */
uniqd_status array_own(struct array *array, uniqd_error *err);

/* Makes records, with a field for each array of plain values; those have one shape, and names in
 * their only field. *out has a name. They are packed, unless there is text or a mask. */
uniqd_status array_join(struct array *parts, unsigned count, struct array *out, uniqd_error *err);

/* The same with no copy: the fields lie apart, in the memory that it takes from the parts. */
uniqd_status array_zip(struct array *parts, unsigned count, struct array *out, uniqd_error *err);
