/* A number as a user typed it, compared with elements without any loss on the way. */
#pragma once

#include <stddef.h>
#include <uniqd/types.h>

/* Whether the text is a number, nan, inf, true or false. */
bool constant_is_valid(const char *text);
bool constant_is_nan(const char *text);
/* Whether it is written as 1.5-2j or 2j. The imaginary part starts after *real_bytes. */
bool constant_is_complex(const char *text, size_t *real_bytes);

/* The scalar that equals exactly those elements that equal the constant; NaN if none can. */
uniqd_scalar constant_for(const char *text, uniqd_type type);
