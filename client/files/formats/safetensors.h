/* The .safetensors format: the length of a JSON header, the header, and the tensors' bytes. */
#pragma once

#include "client/files/formats/reader.h"

/* Replaces Jansson's allocator, so that no failed allocation goes unnoticed. That holds for the
 * whole process, so only a program may call it, at its start. */
void safetensors_watch_allocations(void);

/* Both open a container: of one file's tensors, or of the shards that an index lists. `rival` is a
 * checkpoint beside the index, or NULL; unless it is one of the shards, the choice is unclear. */
uniqd_status checkpoint_open_file(struct file_reader *reader, struct input *input,
                                  uniqd_error *err);
uniqd_status checkpoint_open_index(struct file_reader *reader, struct input *input,
                                   const char *rival, uniqd_error *err);

/* Leaves the arrays ready to be written. The caller frees *header, also after a failure. */
uniqd_status safetensors_prepare(const struct saved *items, unsigned count, char **header,
                                 uniqd_error *err);

/* Returns false with errno set. */
bool safetensors_write(FILE *to, const char *header, const struct saved *items, unsigned count);
