/* KEYS_COUNT: counting keys in a histogram or a hash table. */
#pragma once

#include "kernels/cuda/precompiled/launch.h"

/* The bytes that the launch needs to partition the keys, or 0 if it does not. */
EXTERN_C uint64_t histogram_workspace(unsigned shared_bytes, const struct key_pass *pass);
EXTERN_C cudaError_t launch_histogram(const struct launch_context *ctx,
                                      const struct key_pass *pass);
