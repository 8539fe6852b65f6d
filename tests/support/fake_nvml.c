/* A stand-in for libnvidia-ml.so.1 that knows the simulated GPUs. One other process has a context
 * on each, and is as busy as the file UNIQD_SIMULATED_BUSY says. */
#include <string.h>

#include "tests/support/simulated_number.h"

enum { SUCCESS = 0, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7 };

#pragma GCC visibility push(default)
int nvmlInit_v2(void);
int nvmlDeviceGetHandleByUUID(const char *uuid, const void **gpu);
int nvmlDeviceGetIndex(const void *gpu, unsigned *number);
int nvmlDeviceGetComputeRunningProcesses_v3(const void *gpu, unsigned *count, void *processes);
int nvmlDeviceGetUtilizationRates(const void *gpu, unsigned percentages[2]);
#pragma GCC visibility pop

static const char uuids[][16] = {"GPU-simulated-0", "GPU-simulated-1"};

int nvmlInit_v2(void) { return SUCCESS; }

int nvmlDeviceGetHandleByUUID(const char *uuid, const void **gpu) {
    *gpu = uuids[strcmp(uuid, uuids[0]) != 0];
    return strcmp(uuid, *gpu) == 0 ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetIndex(const void *gpu, unsigned *number) {
    *number = gpu != uuids[0];
    return SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v3(const void *gpu, unsigned *count, void *processes) {
    if (*count) abort(); /* it has no list to give */
    *count = 2;
    return INSUFFICIENT_SIZE;
}

int nvmlDeviceGetUtilizationRates(const void *gpu, unsigned percentages[2]) {
    percentages[0] = percentages[1] = (unsigned)simulated_number("UNIQD_SIMULATED_BUSY");
    return SUCCESS;
}
