// Sums across a warp, and how a block hands in its part of the answer.
#pragma once

#include "kernels/cuda/launch.h"

constexpr uint32_t WHOLE_WARP = ~0U;

__device__ inline uint32_t lane_id() { return threadIdx.x % WARP; }
__device__ inline uint32_t warp_id() { return threadIdx.x / WARP; }

__device__ inline uint32_t warp_sum(uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(WHOLE_WARP, value);
#else
    for (int distance = WARP / 2; distance; distance /= 2)
        value += __shfl_xor_sync(WHOLE_WARP, value, distance);
    return value;
#endif
}

// The sum over this lane and those below it.
template <class T> __device__ inline T warp_running_sum(T value) {
#pragma unroll
    for (uint32_t distance = 1; distance < WARP; distance *= 2) {
        const T below = __shfl_up_sync(WHOLE_WARP, value, distance);
        if (lane_id() >= distance) value += below;
    }
    return value;
}

// For one thread of each block, after a barrier. The last to arrive answers, and gets true.
__device__ inline bool arrive(const launch &job, uint32_t count) {
    meeting &meet = *job.meeting;
    __threadfence();
    const unsigned long long before = atomicAdd(&meet.arrivals, 1ULL << 32 | count);
    if (before >> 32 != gridDim.x - 1) return false;
    __threadfence();
    const bool searches = job.slice.sink == SINK_FIRST;
    *job.answer =
        ANSWER_READY | (searches ? atomicExch(&meet.best_hit, 0) : uint32_t(before) + count);
    meet.arrivals = 0;
    meet.tickets = 0;
    return true;
}
