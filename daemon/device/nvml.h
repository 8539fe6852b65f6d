/* NVML, the driver's management library, which is loaded if it is there. Its calls can block.
 *
 * Nothing here uses its process ids, or takes its list for complete: in a container it gives the
 * host's ids or only the container's processes, and under MPS it may give only the server. */
#pragma once

#include "kernels/backend/gpu.h"

/* gpu_list(), under the numbers that nvidia-smi gives. */
uniqd_status nvml_list_gpus(struct gpu_identity out[MAX_GPUS], unsigned *count, uniqd_error *err);

/* For a GPU that was listed. NULL if NVML is missing or does not know it. */
void *nvml_find(const struct gpu_identity *gpu);

struct gpu_sample {
    bool lists_others;     /* other processes have compute contexts, if only idle ones */
    unsigned busy_percent; /* of a recent period in which anyone's kernels ran; 0 if unknown */
};

/* For a GPU on which this process has a context. */
struct gpu_sample nvml_sample(void *gpu);
