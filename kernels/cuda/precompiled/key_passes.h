/* Distinct's passes over keys, other than KEYS_COUNT. */
#pragma once

#include "kernels/cuda/precompiled/launch.h"

EXTERN_C cudaError_t launch_key_pass(const struct launch_context *ctx, const struct key_pass *pass);
