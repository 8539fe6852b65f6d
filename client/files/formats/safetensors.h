/* The .safetensors format: the length of a JSON header, the header, and the tensors' bytes. */
#pragma once

#include "client/files/formats/json.h"
#include "client/files/formats/reader.h"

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

/* Leaves the arrays ready to be written. The caller frees *header, also after a failure. */
uniqd_status safetensors_prepare(const struct saved *items, unsigned count, char **header,
                                 uniqd_error *err);

/* Returns false with errno set. */
bool safetensors_write(FILE *to, const char *header, const struct saved *items, unsigned count);
