/* A model's folder, as transformers, diffusers and PEFT save one. */
#pragma once

#include "client/files/formats/reader.h"

/* Opens the checkpoint in the folder that the reader has open. */
uniqd_status folder_open(const struct file_reader *folder, struct input *input, uniqd_error *err);
