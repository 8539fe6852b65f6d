#include "kernels/cuda/owned/lateness.h"

#include <unistd.h>

#include "kernels/cuda/owned/empty_kernel.h"
#include "kernels/cuda/owned/persistent.h"

enum { POLL_US = 50, TIMEOUT_US = 100000 };

bool cuda_launch_is_late(struct backend *backend, uint64_t late_us) {
    struct cuda_device *device = device_of(backend);
    const dim3 one = {1, 1, 1};
    if (persistent_stop_and_select(device, NULL) != UNIQD_OK) return false;
    cudaError_t result = cudaLaunchKernel(empty_kernel(), one, one, NULL, 0, device->timing_stream);
    if (result == cudaSuccess) result = cudaErrorNotReady;
    const uint64_t launched_us = now_us();
    bool is_late = false;
    /* The clock is read before the query, so that a stall of this thread makes nothing late. */
    for (uint64_t waited_us = 0; result == cudaErrorNotReady && waited_us < TIMEOUT_US;) {
        if (is_late) usleep(POLL_US);
        waited_us = now_us() - launched_us;
        result = cudaStreamQuery(device->timing_stream);
        is_late |= result == cudaErrorNotReady && waited_us > late_us;
    }
    (void)cudaGetLastError(); /* the next step reports a failure that lasts */
    return is_late && (result == cudaSuccess || result == cudaErrorNotReady);
}
