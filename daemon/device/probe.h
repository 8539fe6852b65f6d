/* Lists the GPUs without spoiling CUDA for this process.
 *
 * The CUDA runtime starts once, and if that fails, fails for the life of the process. So a child,
 * uniqd --list-gpus, tries first.
 */
#pragma once

#include "kernels/backend/gpu.h"

struct gpu_inventory {
    struct gpu_identity all[MAX_GPUS];
    unsigned count; /* 0 until CUDA has started */
};

/* It can block for seconds. */
uniqd_status probe_gpus(struct gpu_inventory *out, uniqd_error *err);
