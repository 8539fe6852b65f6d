// The scan kernel for a program.
#pragma once

#include "kernels/cuda/program.cuh"
#include "kernels/cuda/scan.cuh"
#include "kernels/cuda/vector_tester.cuh"
#if A_TYPE
#include "kernels/cuda/weigher.cuh"
#endif

// For any size and stride: a thread takes one element from each row.
struct ElementTester {
    static constexpr uint32_t SPAN = 1;
    static constexpr bool TELLS_WHOLE = false;
    const slice &work;
    const uint64_t *constants;

    __device__ bool test(uint32_t index) const {
        const char *x = static_cast<const char *>(work.a) + index * work.a_stride;
        const char *other = SOURCE == SOURCE_PAIR
                                ? static_cast<const char *>(work.b) + index * work.b_stride
                                : x - work.a_stride;
        const bool opens = SOURCE == SOURCE_NEIGHBOURS && index == 0 && !work.has_previous;
        return (verdict<InMemory<true>>({x}, {opens ? x : other}, constants) | opens) !=
               work.predicate.negate;
    }

    // Four narrow elements are too few bytes in flight, so the next tile is called to the cache.
    __device__ void prefetch(const void *array, int64_t stride, uint32_t tile) const {
        constexpr uint32_t TILE = ROWS * SCAN_THREADS, LINE_BYTES = 128;
        const uint64_t start = tile + uint64_t{TILE} * gridDim.x;
        if (uint64_t(stride) < sizeof(uint64_t) &&
            threadIdx.x * LINE_BYTES < TILE * uint32_t(stride) && start + 2 * TILE <= work.length)
            asm volatile("prefetch.global.L2 [%0];" ::"l"(
                static_cast<const char *>(array) + start * stride + threadIdx.x * LINE_BYTES));
    }

    template <bool Whole, class Weigher>
    __device__ void masks(uint32_t first, uint32_t (&out)[ROWS], Weigher &) const {
        prefetch(work.a, work.a_stride, first - threadIdx.x);
        if (SOURCE == SOURCE_PAIR) prefetch(work.b, work.b_stride, first - threadIdx.x);
        const uint32_t last = work.length - 1;
        uint32_t bits = 0;
#pragma unroll(COPIES >= ROWS ? ROWS : 1)
        for (uint32_t row = 0, index = first; row < ROWS; row++, index += SCAN_THREADS)
            bits |= (test(min(index, last)) & (index <= last)) << row;
#pragma unroll
        for (int row = 0; row < ROWS; row++) out[row] = bits >> row & 1;
    }
};

template <int Width>
__device__ inline auto tester_for(const slice &work, const uint64_t *constants) {
    if constexpr (Width == 0) return ElementTester{work, constants};
    else return VectorTester<source(SOURCE), Width, ProgramJudge<Width>>{work, {constants}};
}

extern "C" __global__ void __launch_bounds__(SCAN_THREADS, A_TYPE ? WEIGH_BLOCKS : SCAN_BLOCKS)
    run_program(const __grid_constant__ launch job, const __grid_constant__ Constants constants) {
    const auto tester = tester_for<WIDTH>(job.slice, constants.values);
#if A_TYPE
    scan(job, tester, Weigher{job, A_TYPE, B_TYPE});
#else
    scan(job, tester);
#endif
}
