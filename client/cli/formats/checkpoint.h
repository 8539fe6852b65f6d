/* The tensors of one .safetensors file, or of the shards that an index lists, as a container. */
#pragma once

#include "client/cli/formats/opened.h"

uniqd_status checkpoint_open_file(struct opened *opened, struct input *input, uniqd_error *err);
uniqd_status checkpoint_open_index(struct opened *opened, struct input *input, uniqd_error *err);
