/* One element as text. Times are dates. A missing value is that word, and null in JSON. */
#pragma once

#include "client/cli/output/numbers.h"
#include "client/files/arrays/array.h"

/* Of an array that has been arranged. */
void element_put(FILE *to, const struct array *array, uint64_t index, enum style style);
/* Those from first up to end, as a list. For a person a long one is cut short. */
void elements_put(FILE *to, const struct array *array, uint64_t first, uint64_t end,
                  enum style style);
