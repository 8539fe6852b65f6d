// Warp-level reductions and prefix sums.
#pragma once

#include "kernels/cuda/primitives/params.h"

constexpr uint32_t FULL_WARP = ~0U;

__device__ inline uint32_t lane_id() { return threadIdx.x % WARP; }
__device__ inline uint32_t warp_id() { return threadIdx.x / WARP; }

// For a whole warp. The shuffle tells the compiler that the value is warp-uniform.
__device__ inline uint32_t uniform_warp_id() { return __shfl_sync(FULL_WARP, warp_id(), 0); }

__device__ inline uint32_t warp_sum(uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(FULL_WARP, value);
#else
    for (int distance = WARP / 2; distance; distance /= 2)
        value += __shfl_xor_sync(FULL_WARP, value, distance);
    return value;
#endif
}

template <class T> __device__ inline T warp_max(T value) {
    for (int distance = WARP / 2; distance; distance /= 2)
        value = max(value, __shfl_xor_sync(FULL_WARP, value, distance));
    return value;
}

#if __CUDA_ARCH__ >= 800
__device__ inline uint32_t warp_max(uint32_t value) { return __reduce_max_sync(FULL_WARP, value); }
__device__ inline int32_t warp_max(int32_t value) { return __reduce_max_sync(FULL_WARP, value); }
#endif

template <class T> __device__ inline T warp_inclusive_sum(T value) {
#pragma unroll
    for (uint32_t distance = 1; distance < WARP; distance *= 2) {
        const T below = __shfl_up_sync(FULL_WARP, value, distance);
        if (lane_id() >= distance) value += below;
    }
    return value;
}
