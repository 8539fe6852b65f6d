/* The .safetensors format: the length of a JSON header, the header, and the tensors' bytes. */
#pragma once

#include <jansson.h>

#include "client/cli/arrays/export.h"
#include "client/cli/formats/reader.h"

struct tensor {
    const char *name;
    const json_t *entry;
    const char *data;
    uint64_t begin, end;
};

/* One file, whose header has been checked against its size. */
struct shard {
    struct contents contents;
    json_t *header;
    unsigned count;
    struct tensor *tensors; /* in the order of their bytes */
};

/* Fills a zeroed shard, which the caller ends with shard_close(), also after a failure. */
uniqd_status shard_open(struct file_reader *reader, struct shard *out, uniqd_error *err);
void shard_close(struct shard *shard);

/* Into an array that has only a name. It borrows the shard's memory. */
uniqd_status tensor_load(const struct tensor *tensor, struct array *out, uniqd_error *err);

/* NULL unless it is a string with no NUL in it. */
const char *safetensors_string(const json_t *value);

/* An object, of no more than the limit for a header. The caller ends *out with json_decref(). */
uniqd_status safetensors_parse_json(const char *text, uint64_t bytes, json_t **out,
                                    uniqd_error *err);

/* Leaves the arrays ready to be written. The caller frees *header, also after a failure. */
uniqd_status safetensors_prepare(const struct saved *items, unsigned count, char **header,
                                 uniqd_error *err);

/* Returns false with errno set. */
bool safetensors_write(int fd, const char *header, const struct saved *items, unsigned count);
