/* The passes over text. */
#pragma once

#include "kernels/backend/hash_pass.h"
#include "kernels/cuda/precompiled/launch.h"

EXTERN_C cudaError_t launch_text_pass(const struct pass *pass, struct launch_context *ctx);
/* HASH_INSERT or HASH_CODE. */
EXTERN_C cudaError_t launch_text_hashing(const struct launch_context *ctx,
                                         const struct hash_pass *pass);
