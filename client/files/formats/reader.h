/* A file being read, with the bytes already consumed to detect its format. */
#pragma once

#include "client/files/formats/container.h"

enum { START_BYTES = 4096 };

struct read_options;

/* What an argument names: an array, perhaps out of a container, or a whole container. */
struct input {
    struct array *array;
    struct container *container;
    bool is_container; /* array is unused */
    bool took_dtype, took_offset, took_table_options, took_header;
};

struct file_reader {
    FILE *file;
    const char *path; /* "" for standard input */
    const char *name; /* for messages */
    const char *selector;
    const struct read_options *options;
    char start[START_BYTES + 1]; /* zeroes follow what was taken */
    size_t taken;
};

/* All of a file, from the first byte that was taken. */
struct contents {
    struct mapping memory;
    const char *data;
    uint64_t bytes;
};

/* Reads on until that many have been taken, or the file ends. */
uniqd_status reader_take(struct file_reader *reader, size_t bytes, uniqd_error *err);

/* False for what cannot be mapped, such as a pipe. `used` bytes of it have been read. */
bool reader_map(const struct file_reader *reader, uint64_t used, struct contents *out);

/* Maps it, or else a temporary copy. The caller releases out->memory. */
uniqd_status reader_contents(struct file_reader *reader, struct contents *out, uniqd_error *err);

/* Refuses more or fewer bytes of data than a header promises. */
uniqd_status contents_check_size(uint64_t promised, uint64_t present, uniqd_error *err);
