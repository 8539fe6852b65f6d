/* Listing GPUs under the names that nvidia-smi gives them. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <unistd.h>

#include "kernels/backend/gpu.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

static void format_uuid(const cudaUUID_t *uuid, char *out) {
    out += sprintf(out, "GPU");
    for (unsigned i = 0; i < sizeof uuid->bytes; i++) {
        const bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        out += sprintf(out, "%s%02x", starts_group ? "-" : "", (unsigned char)uuid->bytes[i]);
    }
}

static uniqd_status unavailable(cudaError_t result, uniqd_error *err) {
    int driver = 0;
    if (cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0)
        return error_set(err, UNIQD_E_UNAVAILABLE, "no NVIDIA driver is installed");
    return error_set(err, UNIQD_E_UNAVAILABLE, "CUDA says: %s", cudaGetErrorString(result));
}

/* The second is WSL's. */
bool gpu_driver_is_loaded(void) {
    return access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
}

uniqd_status gpu_list(struct gpu_identity out[MAX_GPUS], unsigned *count, uniqd_error *err) {
    int found = 0;
    *count = 0;
    cudaError_t result = cudaGetDeviceCount(&found);
    if (result != cudaSuccess) return unavailable(result, err);
    for (int ordinal = 0; ordinal < MIN(found, MAX_GPUS); ordinal++) {
        struct cudaDeviceProp properties;
        result = cudaGetDeviceProperties(&properties, ordinal);
        if (result != cudaSuccess) return unavailable(result, err);
        int has_mps = 0; /* a driver from before CUDA 12.3 cannot say */
        if (cudaDeviceGetAttribute(&has_mps, cudaDevAttrMpsEnabled, ordinal) != cudaSuccess)
            (void)cudaGetLastError();
        out[ordinal] = (struct gpu_identity){.ordinal = ordinal,
                                             .number = (unsigned)ordinal,
                                             .is_integrated = properties.integrated,
                                             .is_under_mps = has_mps};
        format_uuid(&properties.uuid, out[ordinal].uuid);
    }
    *count = (unsigned)MIN(found, MAX_GPUS);
    return UNIQD_OK;
}
