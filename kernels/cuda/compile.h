/* Compiling a program into the scan kernel with NVRTC, which needs no GPU. */
#pragma once

#include "kernels/backend/backend.h"

#define PROGRAM_KERNEL_NAME "run_program"

/* Loads NVRTC, the first time. Without it, it is UNIQD_E_UNAVAILABLE. */
uniqd_status compiler_load(uniqd_error *err);

/* All that sets one kernel apart from another, as CUDA C++; the caller frees it. span is the
 * elements that a thread takes from each row. NULL when memory is out. */
char *kernel_source(const struct program_use *use, unsigned *span);

struct cubin {
    char *bytes; /* which the caller frees */
    size_t size;
};

/* Machine code for an architecture such as 90. */
uniqd_status compile_kernel(const char *source, unsigned architecture, struct cubin *cubin,
                            uniqd_error *err);

/* An NVRTC that loads may still lack its builtins, or not know the architecture. */
uniqd_status compiler_try(unsigned architecture, uniqd_error *err);
