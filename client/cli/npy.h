/* The header of NumPy's .npy format, versions 1.0 to 3.0. */
#pragma once

#include "client/cli/array.h"

#define NPY_MAGIC "\x93NUMPY"

enum { NPY_MAGIC_BYTES = sizeof NPY_MAGIC - 1, NPY_WRITTEN_HEADER_BYTES = 128 };

/* Reads from just after the magic to the first element, and describes the array in *out. */
uniqd_status npy_read_header(FILE *file, struct array *out, uniqd_error *err);

/* The header of a 1-D array in the machine's byte order. */
uniqd_status npy_make_header(uniqd_array array, char out[NPY_WRITTEN_HEADER_BYTES],
                             uniqd_error *err);
