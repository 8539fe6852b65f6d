/* A file being read, with the bytes already consumed to detect its format. */
#pragma once

#include <limits.h>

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
    bool may_be_raw; /* a type was given, so its first bytes may be numbers like any others */
    uniqd_type opaque_type;      /* see descr_read_opaque_as() */
    char start[START_BYTES + 1]; /* zeroes follow what was taken */
    size_t taken;
};

/* All of a file, from the first byte that was taken. */
struct contents {
    struct mapping memory;
    const char *data;
    uint64_t bytes;
};

/* Opens a file in a folder, which is so many bytes of a path, and takes START_BYTES. The reader is
 * zeroed, and keeps path. On success the caller closes reader->file. */
uniqd_status reader_open_in(struct file_reader *reader, const char *folder, size_t folder_bytes,
                            const char *name, char path[PATH_MAX], uniqd_error *err);

/* The endings end with NULL. */
bool reader_has_ending(const struct file_reader *reader, const char *const *endings);
#define HAS_ENDING(reader, ...) reader_has_ending(reader, (const char *const[]){__VA_ARGS__, NULL})

/* Reads on until that many have been taken, or the file ends. */
uniqd_status reader_take(struct file_reader *reader, size_t bytes, uniqd_error *err);

/* False for what cannot be mapped, such as a pipe. `used` bytes of it have been read. */
bool reader_map(const struct file_reader *reader, uint64_t used, struct contents *out);

/* Maps it, or else a temporary copy. The caller releases out->memory. */
uniqd_status reader_contents(struct file_reader *reader, struct contents *out, uniqd_error *err);

/* Refuses more or fewer bytes of data than a header promises. */
uniqd_status contents_check_size(uint64_t promised, uint64_t present, uniqd_error *err);
