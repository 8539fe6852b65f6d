/* The tensors of one .safetensors file, or of the shards that an index lists, as a container. */
#pragma once

#include "client/cli/formats/reader.h"

uniqd_status checkpoint_open_file(struct file_reader *reader, struct input *input,
                                  uniqd_error *err);
uniqd_status checkpoint_open_index(struct file_reader *reader, struct input *input,
                                   uniqd_error *err);
