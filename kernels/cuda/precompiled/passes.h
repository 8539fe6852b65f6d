/* The passes of a plan. */
#pragma once

#include "kernels/cuda/precompiled/launch.h"

EXTERN_C cudaError_t launch_pass(const struct pass *pass, struct launch_context *ctx);
