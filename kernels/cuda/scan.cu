// Scans with the precompiled tests.
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/scan.cuh"
#include "kernels/cuda/vector_tester.cuh"

namespace {

template <source Source, int Width>
__global__ void __launch_bounds__(SCAN_THREADS, 4)
    scan_vectors(const __grid_constant__ launch job) {
    scan(job, VectorTester<Source, Width, PrecompiledJudge<Source>>{job.slice, {job.slice.test}});
}

} // namespace

const void *scan_kernel(source source, unsigned width) {
    return for_width(width, [=](auto known) {
        constexpr int WIDTH = decltype(known)::value;
        return reinterpret_cast<const void *>(
            source == SOURCE_ELEMENT ? scan_vectors<SOURCE_ELEMENT, WIDTH>
            : source == SOURCE_PAIR  ? scan_vectors<SOURCE_PAIR, WIDTH>
                                     : scan_vectors<SOURCE_NEIGHBOURS, WIDTH>);
    });
}
