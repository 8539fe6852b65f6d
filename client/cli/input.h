/* Opening what an argument names, whatever its format, as an array. */
#pragma once

#include "client/cli/array.h"

#define STANDARD_INPUT "-"

/* The caller releases out->memory, also after a failure. */
uniqd_status input_load(const char *argument, struct array *out, uniqd_error *err);
