/* NumPy's description of an element: a code such as '<f8', or a list of fields. */
#pragma once

#include "client/files/formats/literal.h"

/* Of a code with no byte order, such as "f8"; UNIQD_NO_TYPE if it is none of ours. */
uniqd_type descr_type(const char *code);

/* Adds to a zeroed layout. A pickle, whose size is unknown, is UNIQD_E_UNAVAILABLE. */
uniqd_status descr_read(struct literal *literal, struct layout *out);

/* Whether NumPy lacks the type, so that a file may hold it as opaque bytes: '<V2' or '<V1'. */
bool descr_is_opaque(uniqd_type type);
/* Gives such a type to the opaque fields of its size, and says whether there were any. Only the
 * user knows it: ml_dtypes saves a dozen types as '<V1'. */
bool descr_read_opaque_as(struct layout *layout, uniqd_type type);

/* For the layout of an array that has been exported. Names are UTF-8. */
void descr_write(FILE *to, const struct layout *layout);
