// The reduction kernel for a program.
#pragma once

#include "kernels/cuda/jit/program.cuh"
#include "kernels/cuda/primitives/reduce.cuh"
#include "kernels/cuda/primitives/vector_flagger.cuh"
#if A_TYPE
#include "kernels/cuda/primitives/error_reducer.cuh"
#endif

// For any size and stride: a thread takes one element from each stripe.
struct ElementFlagger {
    static constexpr uint32_t SPAN = 1;
    static constexpr bool HAS_FULL_PATH = false;
    const slice &work;
    const uint64_t *constants;

    __device__ bool flag(uint32_t index) const {
        const char *x = static_cast<const char *>(work.a) + index * work.a_stride;
        const char *other = SOURCE == SOURCE_PAIR
                                ? static_cast<const char *>(work.b) + index * work.b_stride
                                : x - work.a_stride;
        const bool is_first = SOURCE == SOURCE_NEIGHBOURS && index == 0 && !work.has_previous;
        return (evaluate<InMemory<true>>({x}, {is_first ? x : other}, constants) | is_first) !=
               work.predicate.negate;
    }

    // Four narrow elements are too few bytes in flight, so the next tile is prefetched into L2.
    __device__ void prefetch(const void *array, int64_t stride, uint32_t tile) const {
        constexpr uint32_t TILE = STRIPES * REDUCE_THREADS, LINE_BYTES = 128;
        const uint64_t start = tile + uint64_t{TILE} * (HAS_SEGMENTS ? 1 : gridDim.x);
        if (uint64_t(stride) < sizeof(uint64_t) &&
            threadIdx.x * LINE_BYTES < TILE * uint32_t(stride) && start + 2 * TILE <= work.length)
            prefetch_line(static_cast<const char *>(array) + start * stride +
                          threadIdx.x * LINE_BYTES);
    }

    template <bool Full, class Reducer>
    __device__ void masks(uint32_t first, Masks &out, Reducer &reducer) const {
        prefetch(work.a, work.a_stride, first - threadIdx.x);
        if (SOURCE == SOURCE_PAIR) prefetch(work.b, work.b_stride, first - threadIdx.x);
        const uint32_t last = work.length - 1;
        uint32_t bits = 0;
#pragma unroll(COPIES >= STRIPES ? STRIPES : 1)
        for (uint32_t s = 0, index = first; s < STRIPES; s++, index += REDUCE_THREADS)
            bits |= (flag(min(index, last)) & (index <= last)) << s;
#pragma unroll
        for (int s = 0; s < STRIPES; s++) out[s] = bits >> s & 1;
        reducer.observe_elements(work, first);
    }
};

template <int Width>
__device__ inline auto flagger_for(const slice &work, const uint64_t *constants) {
    if constexpr (Width == 0) return ElementFlagger{work, constants};
    else
        return VectorFlagger<source(SOURCE), Width, ProgramPredicate<Width>, false, A_SIZE, B_SIZE>{
            work, {constants}};
}

constexpr int BLOCKS = A_TYPE ? ERROR_BLOCKS : HAS_SEGMENTS ? SEGMENTED_BLOCKS : REDUCE_BLOCKS;

extern "C" __global__ void __launch_bounds__(REDUCE_THREADS, BLOCKS)
    run_program(const __grid_constant__ kernel_params params,
                const __grid_constant__ Constants constants) {
    const auto make_flagger = [&](const slice &work) {
        return flagger_for<WIDTH>(work, constants.values);
    };
#if A_TYPE
    reduce_with_errors<HAS_SEGMENTS, A_TYPE, B_TYPE>(params, make_flagger);
#else
    reduce<HAS_SEGMENTS>(params, make_flagger);
#endif
}
