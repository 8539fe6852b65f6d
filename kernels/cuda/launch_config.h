/* Choosing the kernel, grid size and block size for a slice, from the device's occupancy. */
#pragma once

#include "kernels/cuda/context.h"

/* What a back end's prepare() returns. */
struct compiled_kernel {
    const void *function;
    unsigned blocks;      /* that can be resident */
    unsigned span;        /* the elements that a thread takes from each stripe */
    unsigned threads;     /* for a compaction, in place of those two: its largest block */
    bool takes_closeness; /* as its second argument, and not the program's constants */
};

struct launch_config {
    const void *kernel;
    unsigned blocks, threads;
    size_t shared_bytes;
};

/* These two load a kernel, and find that field of its struct compiled_kernel. */
cudaError_t configure_reduce(const struct cuda_context *context, const void *kernel,
                             unsigned *blocks);
cudaError_t configure_compact(const struct cuda_context *context, const void *kernel,
                              unsigned *threads);

/* Loads the slices' precompiled kernels, each of which would otherwise delay its first launch. */
cudaError_t configure_all(struct cuda_context *context);

cudaError_t launch_config_for(struct cuda_context *context, const struct kernel_params *params,
                              struct launch_config *out);
