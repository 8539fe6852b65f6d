// A warp's async copy from global to shared memory: TMA bulk copy on sm_90, cp.async on sm_80. A
// copy is started in one round and waited for in the next, after starting the following one. Only
// the first and last rounds have no copy. A copy may be started in parts, which say whether they
// are its First and its Last.
#pragma once

#include "kernels/cuda/primitives/warp.cuh"

// The synchronous fallback, which bypasses L1.
struct SyncCopy {
    template <bool First, bool Last>
    __device__ void start(uint4 *to, const uint4 *from, uint32_t count) const {
        uint4 loaded[STRIPES + 1];
#pragma unroll
        for (uint32_t s = 0, i = lane_id(); s <= STRIPES; s++, i += WARP)
            if (i < count) loaded[s] = __ldcg(from + i);
#pragma unroll
        for (uint32_t s = 0, i = lane_id(); s <= STRIPES; s++, i += WARP)
            if (i < count) to[i] = loaded[s];
        __syncwarp(); // the lanes' stores, before other lanes read the segment
    }

    __device__ void wait() const {}
};

// The async copies are inline PTX, because NVRTC has none of the toolkit's headers.

__device__ inline uint32_t shared_address(const void *pointer) {
    return uint32_t(__cvta_generic_to_shared(pointer));
}

// A caller's NVRTC may be older than CUDA 12.8, and lack the bulk copy to shared::cta.
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208

// TMA costs few instructions, and holds up no other load. Copies alternate between two mbarriers:
// start() arms one with expect_tx, the copy's complete_tx flips its phase, and wait() acquires it.
class AsyncCopy {
    static constexpr uint32_t MAPPING_BYTES = 2 << 20; // cuMemMap()'s granularity
    uint32_t mbarriers; // the shared address of the warp's two mbarriers
    uint32_t started = 0, waited = 0;

    __device__ uint32_t mbarrier(uint32_t copy) const {
        return mbarriers + copy % 2 * sizeof(uint64_t);
    }

    // Not shared::cluster, for which sm_120 calls a driver routine that reserves gigabytes.
    __device__ static void copy_bytes(uint4 *to, const uint4 *from, uint32_t bytes,
                                      uint32_t barrier) {
        asm volatile("cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%0], "
                     "[%1], %2, [%3];" ::"r"(shared_address(to)),
                     "l"(__cvta_generic_to_global(from)), "r"(bytes), "r"(barrier)
                     : "memory");
    }

public:
    __device__ AsyncCopy() {
        __shared__ uint64_t of_warps[WARP][2];
        mbarriers = shared_address(of_warps[uniform_warp_id()]);
        if (lane_id() < 2)
            asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(mbarrier(lane_id()))
                         : "memory");
        __syncwarp(); // mbarrier.init, before any lane uses them
    }

    template <bool First, bool Last>
    __device__ void start(uint4 *to, const uint4 *from, uint32_t count) {
        const uint32_t barrier = mbarrier(started), bytes = count * VECTOR_BYTES;
        started += Last;
        if (lane_id() != 0) return;
        // The proxy fence orders the warp's earlier accesses to the segment before TMA's writes.
        if constexpr (First) asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        if constexpr (Last)
            asm volatile(
                "mbarrier.arrive.expect_tx.release.cta.shared::cta.b64 _, [%0], %1;" ::"r"(barrier),
                "r"(bytes)
                : "memory");
        else
            asm volatile("mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [%0], %1;" ::"r"(barrier),
                         "r"(bytes)
                         : "memory");
        // An array may lie in several mappings, and compute-sanitizer refuses a copy from two.
        const uint32_t to_edge = MAPPING_BYTES - uint32_t(uint64_t(from)) % MAPPING_BYTES;
        if (count) copy_bytes(to, from, min(bytes, to_edge), barrier);
        if (bytes > to_edge)
            copy_bytes(to + to_edge / VECTOR_BYTES, from + to_edge / VECTOR_BYTES, bytes - to_edge,
                       barrier);
    }

    __device__ void wait() {
        for (uint32_t is_complete = 0; !is_complete;)
            asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;\n"
                         "selp.b32 %0, 1, 0, p; }"
                         : "=r"(is_complete)
                         : "r"(mbarrier(waited)), "r"(waited / 2 % 2)
                         : "memory");
        waited++;
    }
};

#elif __CUDA_ARCH__ >= 800

class AsyncCopy {
    uint32_t in_flight = 0;

public:
    template <bool First, bool Last>
    __device__ void start(uint4 *to, const uint4 *from, uint32_t count) {
#pragma unroll
        for (uint32_t s = 0, i = lane_id(); s <= STRIPES; s++, i += WARP)
            if (i < count)
                asm volatile(
                    "cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to + i)),
                    "l"(__cvta_generic_to_global(from + i))
                    : "memory");
        if constexpr (Last) asm volatile("cp.async.commit_group;" ::: "memory");
        in_flight += Last;
    }

    __device__ void wait() {
        if (--in_flight) asm volatile("cp.async.wait_group 1;" ::: "memory");
        else asm volatile("cp.async.wait_group 0;" ::: "memory");
        __syncwarp(); // wait_group covers only a lane's own copies; this covers the other lanes'
    }
};

#else

using AsyncCopy = SyncCopy;

#endif
