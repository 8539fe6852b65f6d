/* The header of NumPy's .npy format, versions 1.0 to 3.0. */
#pragma once

#include "client/cli/arrays/array.h"

#define NPY_MAGIC "\x93NUMPY"

enum { NPY_MAGIC_BYTES = sizeof NPY_MAGIC - 1 };

/* Reads from just after the magic to the first element, and describes the array in *out. */
uniqd_status npy_read_header(FILE *file, struct array *out, uniqd_error *err);

struct npy_header {
    char *data;
    size_t bytes;
};

/* For a compact array, as 1-D. The caller frees out->data, also after a failure. */
uniqd_status npy_make_header(const struct array *array, struct npy_header *out, uniqd_error *err);
