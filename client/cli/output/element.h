/* One element as text: integers exactly, floats in the shortest form that reads back the same,
 * times as dates. A missing value is that word, and null in JSON. */
#pragma once

#include "client/files/arrays/array.h"

enum style { STYLE_HUMAN, STYLE_PLAIN, STYLE_JSON };

/* Floats are laid out as in Python: 0.1, 2.0, -0.0, 1e+16, nan, inf. JSON has the last in quotes.
 */
struct short_text number_text(uniqd_type type, const void *number, enum style style);

/* Of an array that has been arranged. */
void element_put(FILE *to, const struct array *array, uint64_t index, enum style style);
/* Those from first up to end, as a list. For a person a long one is cut short. */
void elements_put(FILE *to, const struct array *array, uint64_t first, uint64_t end,
                  enum style style);

/* 12.34%. It is 0% or 100% only if it is exactly that. */
struct short_text percent_text(double percent);
/* With the digits that a person needs of an error. */
struct short_text magnitude_text(double error);
