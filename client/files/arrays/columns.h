/* Arrays whose fields lie apart, each in a column: the form of text and of missing values. */
#pragma once

#include "client/files/arrays/array.h"

/* Fills an array that has a name and a shape with the values of one column. It takes the column's
 * memory and zeroes *column, also on failure. With no offsets and no mask the array is a plain one.
 * The field needs only its type, and for times its code and has_zone. */
uniqd_status array_from_column(struct array *array, struct field field, struct array_column *column,
                               uniqd_error *err);

/* The same for one more field of an array whose fields lie apart, or that has none yet. */
uniqd_status array_add_column(struct array *array, struct field field, struct array_column *column,
                              uniqd_error *err);

/* The same for the only field of an arranged array, whose memory it takes. */
uniqd_status array_add_array(struct array *array, struct array *part, uniqd_error *err);
