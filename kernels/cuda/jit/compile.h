/* Run-time compilation (JIT) of a program's kernel with NVRTC, which needs no GPU. */
#pragma once

#include "kernels/backend/backend.h"

#define PROGRAM_KERNEL_NAME "run_program"

/* Loads NVRTC on the first call. Returns UNIQD_E_UNAVAILABLE if it is missing. */
uniqd_status compiler_load(uniqd_error *err);

/* The CUDA C++ that specializes the kernel, which the caller frees; NULL if out of memory. *span
 * receives the elements that a thread takes from each stripe. */
char *kernel_source(const struct program_use *use, unsigned *span);

struct cubin {
    char *bytes; /* which the caller frees */
    size_t size;
};

/* Compiles to machine code for an architecture such as 90. */
uniqd_status compile_kernel(const char *source, unsigned architecture, struct cubin *cubin,
                            uniqd_error *err);

/* Compiles an empty kernel: an NVRTC that loads may lack its builtins, or the architecture. */
uniqd_status compiler_probe(unsigned architecture, uniqd_error *err);
