/* The .safetensors format: the length of a JSON header, the header, and the tensors' bytes. */
#pragma once

#include <jansson.h>

#include "client/cli/formats/opened.h"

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
uniqd_status shard_open(struct opened *opened, struct shard *out, uniqd_error *err);
void shard_close(struct shard *shard);

/* Into an array that has only a name. It borrows the shard's memory. */
uniqd_status tensor_load(const struct tensor *tensor, struct array *out, uniqd_error *err);

/* The format's name for a type, such as "BF16". */
const char *tensor_type_name(uniqd_type type);

/* NULL unless it is a string with no NUL in it. */
const char *safetensors_string(const json_t *value);

/* An object, of no more than the limit for a header. The caller ends *out with json_decref(). */
uniqd_status safetensors_parse_json(const char *text, uint64_t bytes, json_t **out,
                                    uniqd_error *err);
