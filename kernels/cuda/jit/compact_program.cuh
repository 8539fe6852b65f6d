// The stream compaction kernel for a program.
#pragma once

#include "kernels/cuda/jit/program.cuh"
#include "kernels/cuda/primitives/compact.cuh"
#include "kernels/cuda/primitives/record_input.cuh"
#include "kernels/cuda/primitives/vector_input.cuh"

struct RecordPredicate {
    static constexpr int COPIES = ::COPIES;
    const uint64_t *constants;
    __device__ bool operator()(const char *record, const char *before) const {
        return evaluate<InMemory<false>>({record}, {before}, constants);
    }
};

template <int Width>
__device__ inline auto input_for(const slice &work, const uint64_t *constants) {
    if constexpr (Width == 0)
        return RecordInput<source(SOURCE), SIZE + Width, ALIGNMENT, RecordPredicate>{work,
                                                                                     {constants}};
    else return VectorInput<source(SOURCE), Width, ProgramPredicate<Width>>{work, {constants}};
}

extern "C" __global__ void __launch_bounds__(COMPACT_MAX_THREADS)
    run_program(const __grid_constant__ kernel_params params,
                const __grid_constant__ Constants constants) {
    compact<AUX>(params, input_for<WIDTH>(params.slice, constants.values));
}
