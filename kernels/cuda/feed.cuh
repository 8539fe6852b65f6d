// How a warp copies to shared memory in the background. It starts a copy in one round and awaits it
// in the next, after starting the following one; rounds without a copy come only first and last.
#pragma once

#include "kernels/cuda/warp.cuh"

// Copies at once, and past L1.
struct PlainFeed {
    __device__ void start(uint4 *to, const uint4 *from, uint32_t count) const {
        uint4 loaded[ROWS + 1];
#pragma unroll
        for (uint32_t row = 0, i = lane_id(); row <= ROWS; row++, i += WARP)
            if (i < count) loaded[row] = __ldcg(from + i);
#pragma unroll
        for (uint32_t row = 0, i = lane_id(); row <= ROWS; row++, i += WARP)
            if (i < count) to[i] = loaded[row];
        __syncwarp();
    }

    __device__ void await() const {}
};

// The others are PTX because NVRTC has none of the toolkit's headers.

__device__ inline uint32_t shared_address(const void *pointer) {
    return uint32_t(__cvta_generic_to_shared(pointer));
}

#if __CUDA_ARCH__ >= 900

// The copy engine costs few instructions, and keeps no other load waiting behind it.
class Feed {
    uint32_t arrivals; // the address of the warp's two barriers
    uint32_t started = 0, awaited = 0;

    __device__ uint32_t arrival(uint32_t turn) const {
        return arrivals + turn % 2 * sizeof(uint64_t);
    }

public:
    __device__ Feed() {
        __shared__ uint64_t of_warps[WARP][2];
        arrivals = shared_address(of_warps[common_warp_id()]);
        if (lane_id() < 2)
            asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(arrival(lane_id()))
                         : "memory");
        __syncwarp();
    }

    __device__ void start(uint4 *to, const uint4 *from, uint32_t count) {
        const uint32_t barrier = arrival(started++), bytes = count * VECTOR_BYTES;
        if (lane_id() != 0) return;
        asm volatile(
            "fence.proxy.async.shared::cta;\n"
            "mbarrier.arrive.expect_tx.release.cta.shared::cta.b64 _, [%0], %1;" ::"r"(barrier),
            "r"(bytes)
            : "memory");
        // Not shared::cluster, for which sm_120 calls a driver routine that takes gigabytes.
        if (count)
            asm volatile("cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%0], "
                         "[%1], %2, [%3];" ::"r"(shared_address(to)),
                         "l"(__cvta_generic_to_global(from)), "r"(bytes), "r"(barrier)
                         : "memory");
    }

    __device__ void await() {
        for (uint32_t has_come = 0; !has_come;)
            asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;\n"
                         "selp.b32 %0, 1, 0, p; }"
                         : "=r"(has_come)
                         : "r"(arrival(awaited)), "r"(awaited / 2 % 2)
                         : "memory");
        awaited++;
    }
};

#elif __CUDA_ARCH__ >= 800

class Feed {
    uint32_t in_flight = 0;

public:
    __device__ void start(uint4 *to, const uint4 *from, uint32_t count) {
#pragma unroll
        for (uint32_t row = 0, i = lane_id(); row <= ROWS; row++, i += WARP)
            if (i < count)
                asm volatile(
                    "cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to + i)),
                    "l"(__cvta_generic_to_global(from + i))
                    : "memory");
        asm volatile("cp.async.commit_group;" ::: "memory");
        in_flight++;
    }

    __device__ void await() {
        if (--in_flight) asm volatile("cp.async.wait_group 1;" ::: "memory");
        else asm volatile("cp.async.wait_group 0;" ::: "memory");
        __syncwarp();
    }
};

#else

using Feed = PlainFeed;

#endif
