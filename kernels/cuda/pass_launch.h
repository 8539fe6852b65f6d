/* Starting a pass on a stream. */
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/backend/pass.h"

enum { MAX_PASS_BLOCKS = 2048, PASS_WORKSPACE_BYTES = 1 << 20 };

struct pass_launch {
    cudaStream_t stream;
    unsigned multiprocessors;
    unsigned shared_bytes; /* the most that a block may ask for */
    void *workspace;
    struct outcome *outcomes;
    unsigned outcome_count; /* set by the launch: how many to merge when the stream is done */
};

#ifdef __cplusplus
extern "C"
#endif
    cudaError_t
    launch_pass(const struct pass *pass, struct pass_launch *launch);
