// The gather kernel for a program.
#pragma once

#include "kernels/cuda/compact.cuh"
#include "kernels/cuda/input.cuh"
#include "kernels/cuda/program.cuh"
#include "kernels/cuda/record_input.cuh"

struct RecordTest {
    static constexpr int COPIES = ::COPIES;
    const uint64_t *constants;
    __device__ bool operator()(const char *record, const char *before) const {
        return verdict<InMemory<false>>({record}, {before}, constants);
    }
};

template <int Width>
__device__ inline auto input_for(const slice &work, const uint64_t *constants) {
    if constexpr (Width == 0)
        return RecordInput<source(SOURCE), SIZE + Width, ALIGNMENT, RecordTest>{work, {constants}};
    else return Input<source(SOURCE), Width, ProgramJudge<Width>>{work, {constants}};
}

extern "C" __global__ void __launch_bounds__(COMPACT_MAX_THREADS)
    run_program(const __grid_constant__ launch job, const __grid_constant__ Constants constants) {
    compact<EXTRAS>(job, input_for<WIDTH>(job.slice, constants.values));
}
