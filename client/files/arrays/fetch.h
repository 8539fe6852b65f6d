/* Downloading an array that the daemon keeps. */
#pragma once

#include "client/files/arrays/array.h"

/* Does nothing to one that is in this process. */
uniqd_status array_fetch(struct array *array, uniqd_error *err);

/* One element, in this process. The caller ends *out with array_release(), also after a failure. */
uniqd_status array_fetch_element(const struct array *array, uint64_t index, struct array *out,
                                 uniqd_error *err);
