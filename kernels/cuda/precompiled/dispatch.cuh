// Dispatch on the element width, and other helpers for the precompiled kernels' launchers.
#pragma once

#include <algorithm>
#include <type_traits>

#include "kernels/cuda/precompiled/launch.h"

#define CHECK_TYPE(tag, number, name, bytes, ...)                                                  \
    static_assert(8 % (bytes) == 0, "for_width() lacks " name);
UNIQD_TYPES(CHECK_TYPE)

#pragma nv_exec_check_disable
template <class Choose> __host__ __device__ auto for_width(unsigned width, Choose choose) {
    switch (width) {
    case 1: return choose(std::integral_constant<int, 1>{});
    case 2: return choose(std::integral_constant<int, 2>{});
    case 4: return choose(std::integral_constant<int, 4>{});
    default: return choose(std::integral_constant<int, 8>{});
    }
}

inline unsigned grid_size(uint64_t length, uint64_t per_block, unsigned most) {
    return unsigned(std::min<uint64_t>((length + per_block - 1) / per_block, most));
}

// What the oldest supported GPUs give a block.
constexpr size_t MIN_SHARED_BYTES = 64 << 10;

// Launches with opt-in dynamic shared memory. The kernel must have no static shared memory.
template <class... Arguments>
cudaError_t launch_with_shared(void (*kernel)(Arguments...), const launch_context &ctx,
                               unsigned blocks, unsigned threads, size_t bytes,
                               Arguments... arguments) {
    // Always the maximum, since other streams launch the same kernel.
    const cudaError_t allowed = cudaFuncSetAttribute(
        kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(ctx.shared_bytes));
    if (allowed != cudaSuccess) return allowed;
    kernel<<<blocks, threads, bytes, ctx.stream>>>(arguments...);
    return cudaGetLastError();
}

template <class Layout> __device__ inline Layout *shared_as() {
    static_assert(sizeof(Layout) <= MIN_SHARED_BYTES, "it must fit on every GPU");
    extern __shared__ uint4 shared_vectors[];
    return reinterpret_cast<Layout *>(shared_vectors);
}
