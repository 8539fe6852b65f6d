/* A number as a user typed it, compared with elements without any loss on the way. */
#pragma once

#include <uniqd/types.h>

/* Whether the text is a number, nan, inf, true or false. */
bool constant_is_valid(const char *text);
bool constant_is_nan(const char *text);

/* The scalar that equals exactly those elements that equal the constant; NaN if none can. */
uniqd_scalar constant_for(const char *text, uniqd_type type);
