/* Finding and opening GPUs. A build without CUDA finds none. */
#pragma once

#include "kernels/backend/backend.h"

enum { MAX_GPUS = 16 };

struct gpu_identity {
    int ordinal;        /* CUDA's, in this process */
    unsigned number;    /* the ordinal, until the daemon puts nvidia-smi's here */
    char uuid[48];      /* as nvidia-smi spells it */
    bool is_integrated; /* its memory is the machine's */
    bool is_under_mps;
};

/* Whether gpu_list() has a chance. It is cheap, and does not start CUDA. */
bool gpu_driver_is_loaded(void);

/* With no GPU to be had it is UNIQD_E_UNAVAILABLE, and the message says why. Such a failure lasts
 * for the life of the process. */
uniqd_status gpu_list(struct gpu_identity out[MAX_GPUS], unsigned *count, uniqd_error *err);

/* Closing a GPU's last back end destroys its context. Open and close one at a time. */
uniqd_status gpu_open(const struct gpu_identity *gpu, struct backend **out, uniqd_error *err);
