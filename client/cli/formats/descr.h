/* NumPy's description of an element: a code such as '<f8', or a list of fields. */
#pragma once

#include "client/cli/formats/literal.h"

/* Adds to a zeroed layout. */
uniqd_status descr_read(struct literal *literal, struct layout *out);

/* For a layout in the machine's byte order, whose fields lie in their order. Names are UTF-8. */
uniqd_status descr_write(FILE *to, const struct layout *layout, uniqd_error *err);
