/* One element as text: integers exactly, floats in the shortest form that reads back the same. */
#pragma once

#include <uniqd/types.h>

#include "client/cli/text.h"

/* Floats are laid out as in Python: 0.1, 2.0, -0.0, 1e+16, nan, inf. */
struct phrase element_text(uniqd_array array, uint64_t index);

/* The same, with nan and inf in quotes. */
struct phrase element_json(uniqd_array array, uint64_t index);
