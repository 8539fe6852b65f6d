/* Writing a .safetensors file, which unlike NumPy's can hold bf16. */
#pragma once

#include "client/cli/output/output.h"

/* Leaves the arrays ready to be written. The caller frees *header, also after a failure. */
uniqd_status safetensors_prepare(const struct saved *items, unsigned count, char **header,
                                 uniqd_error *err);

/* Returns false with errno set. */
bool safetensors_write(int fd, const char *header, const struct saved *items, unsigned count);
