/* What the launchers of passes are given. They enqueue work on the stream and do not wait. */
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/backend/key_pass.h"
#include "kernels/backend/pass.h"

enum { MAX_PASS_BLOCKS = 2048 };

struct launch_context {
    cudaStream_t stream;
    unsigned multiprocessors;
    unsigned shared_bytes; /* the most that a block may ask for */
    struct grid_state *grid;
    bool enqueues;            /* nothing goes to the host */
    struct outcome *outcomes; /* mapped host memory: one for each block */
    unsigned outcome_count;   /* set by the launcher: how many to merge after the stream is done */
};

#ifdef __cplusplus
#define EXTERN_C extern "C"
#else
#define EXTERN_C
#endif
