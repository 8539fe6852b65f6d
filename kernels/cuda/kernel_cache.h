/* An LRU cache of a device's JIT-compiled kernels, keyed by a program's signature and use. */
#pragma once

#include "kernels/cuda/device.h"

void cuda_open_kernels(struct cuda_device *device, const struct cudaDeviceProp *properties);
void cuda_close_kernels(struct cuda_device *device);
uniqd_status cuda_prepare(struct backend *backend, const struct program_use *use, bool may_compile,
                          const void **kernel, uniqd_error *err);
void cuda_forget(struct backend *backend, const void *kernel);
