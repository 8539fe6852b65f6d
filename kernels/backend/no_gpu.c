/* kernels/backend/gpu.h for a build without the CUDA Toolkit. */
#include "kernels/backend/gpu.h"

#include "proto/util/error.h"

static uniqd_status unavailable(uniqd_error *err) {
    return error_set(err, UNIQD_E_UNAVAILABLE, "this uniqd was built without the CUDA Toolkit");
}

bool gpu_driver_is_loaded(void) { return false; }

uniqd_status gpu_list(struct gpu_identity out[MAX_GPUS], unsigned *count, uniqd_error *err) {
    *count = 0;
    return unavailable(err);
}

uniqd_status gpu_open(const struct gpu_identity *gpu, struct backend **out, uniqd_error *err) {
    return unavailable(err);
}
