/* NumPy's .npz format: a zip archive of .npy files. */
#pragma once

#include "client/files/formats/npy.h"
#include "client/files/formats/reader.h"

uniqd_status npz_open(struct file_reader *reader, struct input *input, uniqd_error *err);

struct npz_member {
    const char *name; /* without .npy */
    struct npy_header header;
    const char *data;
    uint64_t bytes;
};

/* Writes to an empty file, uncompressed as numpy.savez() does. Returns false with errno set. */
bool npz_write(FILE *to, const struct npz_member *members, unsigned count);
