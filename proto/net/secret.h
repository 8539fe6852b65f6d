/* Files that hold a key or tokens. */
#pragma once

#include <stdio.h>
#include <sys/stat.h>
#include <uniqd/types.h>

/* Refuses all but a small regular file whose mode has no forbidden bit. The caller closes *out. */
uniqd_status secret_open(const char *path, mode_t forbidden, FILE **out, uniqd_error *err);
