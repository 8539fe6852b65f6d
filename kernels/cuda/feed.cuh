// How a warp copies to shared memory in the background. It starts a copy in one round and awaits it
// in the next, after starting the following one; rounds without a copy come only first and last.
#pragma once

#include <cuda/ptx>
#include <cuda_pipeline.h>

#include "kernels/cuda/warp.cuh"

#if __CUDA_ARCH__ >= 900

// The copy engine costs few instructions, and keeps no other load waiting behind it.
class Feed {
    uint64_t *arrivals;
    uint32_t started = 0, awaited = 0;

public:
    __device__ Feed() {
        __shared__ uint64_t of_warps[WARP][2];
        arrivals = of_warps[warp_id()];
        if (lane_id() < 2) cuda::ptx::mbarrier_init(&arrivals[lane_id()], 1);
        __syncwarp();
    }

    __device__ void start(uint4 *to, const uint4 *from, uint32_t count) {
        using namespace cuda::ptx;
        uint64_t *arrival = &arrivals[started++ % 2];
        if (lane_id() != 0) return;
        fence_proxy_async(space_shared);
        mbarrier_arrive_expect_tx(sem_release, scope_cta, space_shared, arrival,
                                  count * VECTOR_BYTES);
        if (count)
            cp_async_bulk(space_cluster, space_global, to, from, count * VECTOR_BYTES, arrival);
    }

    __device__ void await() {
        while (!cuda::ptx::mbarrier_try_wait_parity(&arrivals[awaited % 2], awaited / 2 % 2))
            continue;
        awaited++;
    }
};

#else

class Feed {
    uint32_t in_flight = 0;

public:
    __device__ void start(uint4 *to, const uint4 *from, uint32_t count) {
#pragma unroll
        for (uint32_t row = 0, i = lane_id(); row <= ROWS; row++, i += WARP)
            if (i < count) __pipeline_memcpy_async(to + i, from + i, VECTOR_BYTES);
        __pipeline_commit();
        in_flight++;
    }

    __device__ void await() {
        if (--in_flight) __pipeline_wait_prior(1);
        else __pipeline_wait_prior(0);
        __syncwarp();
    }
};

#endif
