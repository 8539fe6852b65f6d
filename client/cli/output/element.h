/* One element as text: integers exactly, floats in the shortest form that reads back the same,
 * times as dates. */
#pragma once

#include "client/files/arrays/array.h"

enum style { STYLE_HUMAN, STYLE_PLAIN, STYLE_JSON };

/* Floats are laid out as in Python: 0.1, 2.0, -0.0, 1e+16, nan, inf. JSON has the last in quotes.
 */
struct short_text number_text(uniqd_type type, const void *number, enum style style);

/* Of an array that has been arranged. */
void element_put(FILE *to, const struct array *array, uint64_t index, enum style style);
