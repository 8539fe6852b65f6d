/* Opening what an argument names, whatever its format, as an array. */
#pragma once

#include "client/cli/arrays/array.h"

/* FILE, FILE:FIELD or FILE:F1,F2. The caller ends *out with array_release(), also after a failure.
 */
uniqd_status input_load(const char *argument, struct array *out, uniqd_error *err);

bool input_is_standard(const char *argument);
