#include "daemon/device/nvml.h"

#include <pthread.h>

#include "proto/util/base.h"
#include "proto/util/library.h"

/* From nvml.h, which not every toolkit has. */
enum { NVML_SUCCESS = 0, NVML_ERROR_INSUFFICIENT_SIZE = 7 };
struct nvml_utilization {
    unsigned gpu, memory;
};

static struct {
    int (*start)(void);
    int (*find)(const char *uuid, void **gpu);
    int (*number_of)(void *gpu, unsigned *number);
    int (*list_processes)(void *gpu, unsigned *count, void *processes);
    int (*utilization_of)(void *gpu, struct nvml_utilization *out);
    bool has_started;
} nvml;

static void load(void) {
    const struct library_call calls[] = {
        {"nvmlInit_v2", &nvml.start},
        {"nvmlDeviceGetHandleByUUID", &nvml.find},
        {"nvmlDeviceGetIndex", &nvml.number_of},
        {"nvmlDeviceGetComputeRunningProcesses_v3", &nvml.list_processes},
        {"nvmlDeviceGetUtilizationRates", &nvml.utilization_of},
    };
    uniqd_error ignored;
    nvml.has_started = library_load("libnvidia-ml.so.1", calls, COUNT_OF(calls), &ignored) &&
                       nvml.start() == NVML_SUCCESS;
}

void *nvml_find(const struct gpu_identity *gpu) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    void *found;
    return nvml.has_started && nvml.find(gpu->uuid, &found) == NVML_SUCCESS ? found : NULL;
}

/* CUDA puts the fastest device first, and skips hidden ones. Without NVML there is no nvidia-smi to
 * agree with. */
uniqd_status nvml_list_gpus(struct gpu_identity out[MAX_GPUS], unsigned *count, uniqd_error *err) {
    const uniqd_status status = gpu_list(out, count, err);
    for (unsigned i = 0; status == UNIQD_OK && i < *count; i++) {
        void *found = nvml_find(&out[i]);
        if (found) (void)nvml.number_of(found, &out[i].number);
    }
    return status;
}

static bool lists_others(void *gpu) {
    unsigned count = 0; /* with no room for a list, it only counts */
    return nvml.list_processes(gpu, &count, NULL) == NVML_ERROR_INSUFFICIENT_SIZE && count > 1;
}

struct gpu_sample nvml_sample(void *gpu) {
    struct nvml_utilization utilization;
    const bool knows = nvml.utilization_of(gpu, &utilization) == NVML_SUCCESS;
    return (struct gpu_sample){lists_others(gpu), knows ? utilization.gpu : 0};
}
