/* Telling a file's format from its first bytes and its name, and reading it. */
#pragma once

#include "client/files/formats/reader.h"

typedef uniqd_status read_function(struct file_reader *reader, struct input *input,
                                   uniqd_error *err);

/* Reads a .npy, .npz or .safetensors file, an index of shards or a model's folder, and refuses by
 * name some formats that it cannot read. Any other file goes to read_other, with START_BYTES taken.
 * Messages leave the reader's name to the caller. */
uniqd_status detect_and_read(struct file_reader *reader, struct input *input,
                             read_function *read_other, uniqd_error *err);
