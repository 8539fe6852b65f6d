/* Choosing the kernel, grid size and block size for a slice, from the device's occupancy. */
#pragma once

#include "kernels/cuda/device.h"

/* What cuda_prepare() returns. Compaction uses only the function. */
struct compiled_kernel {
    const void *function;
    unsigned blocks; /* that can be resident */
    unsigned span;   /* the elements that a thread takes from each stripe */
};

struct launch_config {
    const void *kernel;
    unsigned blocks, threads;
    size_t shared_bytes;
};

/* These two load a kernel. *blocks receives how many of its blocks can be resident. */
uniqd_status cuda_configure_reduce(struct cuda_device *device, const void *kernel, unsigned *blocks,
                                   uniqd_error *err);
uniqd_status cuda_configure_compact(struct cuda_device *device, const void *kernel,
                                    uniqd_error *err);
uniqd_status cuda_configure_kernels(struct cuda_device *device, uniqd_error *err);
struct launch_config cuda_launch_config(const struct cuda_device *device,
                                        const struct slice *slice);
