/* Makes each GPU look like a smaller one, by the linker's --wrap. The build defines its limits. */
#include <cuda_runtime_api.h>

#include "proto/util/base.h"

typeof(cudaDeviceGetAttribute) real_attribute __asm__("__real_cudaDeviceGetAttribute"),
    small_attribute __asm__("__wrap_cudaDeviceGetAttribute");

cudaError_t small_attribute(int *value, enum cudaDeviceAttr attribute, int ordinal) {
    const cudaError_t result = real_attribute(value, attribute, ordinal);
    if (attribute == cudaDevAttrMaxSharedMemoryPerBlockOptin)
        *value = MIN(*value, SHARED_KIB * 1024);
    if (attribute == cudaDevAttrMultiProcessorCount) *value = MIN(*value, MULTIPROCESSORS);
    return result;
}
