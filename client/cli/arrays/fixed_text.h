/* Fixed-width text, as the daemon stores it: UTF-8, padded with zeros. */
#pragma once

#include "client/cli/arrays/array.h"

/* The code of a field of bytes that holds such text. */
#define FIXED_TEXT_CODE "text"

/* Decodes the dictionary codes of a packed array. A text column becomes records of one field. */
uniqd_status array_to_fixed_text(struct array *array, uniqd_error *err);

/* The reverse, for which a named array with text is fetched. */
uniqd_status array_from_fixed_text(struct array *array, uniqd_error *err);
