/* A checkpoint: one .safetensors file, or several shards with an index. */
#pragma once

#include "client/files/formats/reader.h"

/* Both open a container: of one file's tensors, or of the shards that an index lists. `rival` is a
 * checkpoint beside the index, or NULL; unless it is one of the shards, the choice is unclear. */
uniqd_status checkpoint_open_file(struct file_reader *reader, struct input *input,
                                  uniqd_error *err);
uniqd_status checkpoint_open_index(struct file_reader *reader, struct input *input,
                                   const char *rival, uniqd_error *err);
