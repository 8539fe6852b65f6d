/* Makes each GPU look like the smallest that is supported, by the linker's --wrap. */
#include "kernels/cuda/stream.h"
#include "proto/util/base.h"

enum { SHARED_BYTES = 64 * KIB, MULTIPROCESSORS = 14 };

typeof(cuda_open_streams) real_open __asm__("__real_cuda_open_streams"), small_open
    __asm__("__wrap_cuda_open_streams");

uniqd_status small_open(struct cuda_device *device, const struct cudaDeviceProp *properties,
                        uniqd_error *err) {
    struct cudaDeviceProp small = *properties;
    small.sharedMemPerBlockOptin = MIN(small.sharedMemPerBlockOptin, SHARED_BYTES);
    small.multiProcessorCount = MIN(small.multiProcessorCount, MULTIPROCESSORS);
    return real_open(device, &small, err);
}
