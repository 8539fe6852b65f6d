/* NumPy's .npy format, versions 1.0 to 3.0. */
#pragma once

#include "client/files/formats/reader.h"

#define NPY_MAGIC "\x93NUMPY"

enum { NPY_MAGIC_BYTES = sizeof NPY_MAGIC - 1 };

uniqd_status npy_open(struct file_reader *reader, struct input *input, uniqd_error *err);

/* Reads from just after the magic to the first element, and describes the array in *out. *bytes is
 * the size of the header, with its magic. */
uniqd_status npy_read_header(FILE *file, struct array *out, uint64_t *bytes, uniqd_error *err);

/* Reads the elements after the header into the array's own memory, and the end of the file. */
uniqd_status npy_read_data(FILE *file, struct array *array, uniqd_error *err);

struct npy_header {
    char *data;
    size_t bytes;
};

/* For an array that has been exported. The caller frees out->data, also after a failure. */
uniqd_status npy_make_header(const struct array *array, struct npy_header *out, uniqd_error *err);
