// Launching a kernel that may take more shared memory than a block gets by default.
#pragma once

#include "kernels/cuda/pass_launch.h"

// What the oldest cards give a block.
constexpr size_t LEAST_SHARED_BYTES = 64 << 10;

// The kernel has no static shared memory.
template <class... Arguments>
cudaError_t launch_with_shared(void (*kernel)(Arguments...), const pass_launch &site,
                               unsigned blocks, unsigned threads, size_t bytes,
                               Arguments... arguments) {
    // Always the most, since other lanes launch the same kernel.
    const cudaError_t allowed = cudaFuncSetAttribute(
        kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(site.shared_bytes));
    if (allowed != cudaSuccess) return allowed;
    kernel<<<blocks, threads, bytes, site.stream>>>(arguments...);
    return cudaGetLastError();
}

template <class Layout> __device__ inline Layout *shared_as() {
    static_assert(sizeof(Layout) <= LEAST_SHARED_BYTES, "every card has room for it");
    extern __shared__ uint4 shared_vectors[];
    return reinterpret_cast<Layout *>(shared_vectors);
}
