// Sums across a warp, and how a block hands in its part of the answer.
#pragma once

#include "kernels/cuda/launch.h"

constexpr uint32_t WHOLE_WARP = ~0U;

__device__ inline uint32_t lane_id() { return threadIdx.x % WARP; }
__device__ inline uint32_t warp_id() { return threadIdx.x / WARP; }

// The same, for a whole warp; the compiler then knows that its lanes agree, and computes once.
__device__ inline uint32_t common_warp_id() { return __shfl_sync(WHOLE_WARP, warp_id(), 0); }

__device__ inline uint32_t warp_sum(uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(WHOLE_WARP, value);
#else
    for (int distance = WARP / 2; distance; distance /= 2)
        value += __shfl_xor_sync(WHOLE_WARP, value, distance);
    return value;
#endif
}

template <class T> __device__ inline T warp_highest(T value) {
    for (int distance = WARP / 2; distance; distance /= 2)
        value = max(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
    return value;
}

#if __CUDA_ARCH__ >= 800
__device__ inline uint32_t warp_highest(uint32_t value) {
    return __reduce_max_sync(WHOLE_WARP, value);
}
__device__ inline int32_t warp_highest(int32_t value) {
    return __reduce_max_sync(WHOLE_WARP, value);
}
#endif

__device__ inline uint32_t count_bits(const uint32_t (&masks)[ROWS]) {
    uint32_t count = 0;
#pragma unroll
    for (int row = 0; row < ROWS; row += 2) count += __popc(masks[row] | masks[row + 1] << 16);
    return count;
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

// One store, so that it cannot be read in part. `hit` is as best_hit in struct meeting.
__device__ inline void answer(volatile uint64_t *to, sink kind, uint32_t count, uint32_t hit) {
    *to = uint64_t(kind != SINK_COMPACT && hit ? ~hit + 2 : hit + 1) << 32 | count;
}

// For one thread of each block, after a barrier. The last to arrive calls finish(count, best_hit)
// with the totals, answers, and gets true.
template <class Finish>
__device__ inline bool arrive(const launch &job, uint32_t count, uint32_t hit, Finish finish) {
    meeting &meet = *job.meeting;
    if (hit) atomicMax(&meet.best_hit, hit);
    __threadfence();
    const unsigned long long before = atomicAdd(&meet.arrivals, 1ULL << 32 | count);
    if (before >> 32 != gridDim.x - 1) return false;
    __threadfence();
    count += uint32_t(before);
    hit = job.slice.sink == SINK_COUNT ? 0 : atomicExch(&meet.best_hit, 0);
    finish(count, hit);
    answer(job.answer, job.slice.sink, count, hit);
    meet.arrivals = 0;
    meet.tickets = 0;
    return true;
}
