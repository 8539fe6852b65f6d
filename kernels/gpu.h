/* Finding and opening GPUs. A build without CUDA finds none. */
#pragma once

#include "kernels/backend.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { MAX_GPUS = 16 };

struct gpu_identity {
    int ordinal;     /* CUDA's, in this process */
    unsigned number; /* nvidia-smi's */
    char uuid[48];   /* as nvidia-smi spells it */
};

/* With no GPU to be had it is UNIQD_E_UNAVAILABLE, and the message says why. */
uniqd_status gpu_list(struct gpu_identity out[MAX_GPUS], unsigned *count, uniqd_error *err);

uniqd_status gpu_open(const struct gpu_identity *gpu, struct backend **out, uniqd_error *err);

#ifdef __cplusplus
}
#endif
