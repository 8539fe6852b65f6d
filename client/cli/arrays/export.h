/* Turning an array's elements into ones that NumPy knows. */
#pragma once

#include "client/files/arrays/array.h"

/* Leaves it packed, in the process and in C order. Text becomes NumPy's strings, and bf16 and fp8
 * become f32. A missing number becomes a NaN and missing text "", with a notice. */
uniqd_status array_export(struct array *array, uniqd_error *err);
