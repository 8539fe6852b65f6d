/* Copying an array into a form that the library can scan, when it does not have one already. */
#pragma once

#include "client/cli/arrays/array.h"

/* Leaves the elements aligned, in the machine's byte order and flattened in that order. */
uniqd_status array_arrange(struct array *array, enum order order, uniqd_error *err);

/* Leaves them packed and in C order too, without the fields that were not picked. */
uniqd_status array_compact(struct array *array, uniqd_error *err);

/* Leaves them in the process, if the daemon had them. */
uniqd_status array_fetch(struct array *array, uniqd_error *err);

/* Always copies, so that array->memory holds elements that can be rewritten. */
uniqd_status array_own(struct array *array, uniqd_error *err);

/* Makes records, with a field for each array of plain values; those have one shape, and names in
 * their only field. *out has a name. */
uniqd_status array_join(struct array *parts, unsigned count, struct array *out, uniqd_error *err);
