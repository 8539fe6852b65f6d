// Scans with the precompiled tests.
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/vector_tester.cuh"
#include "kernels/cuda/weigher.cuh"

namespace {

template <source Source, int Width>
__global__ void __launch_bounds__(SCAN_THREADS, SCAN_BLOCKS)
    scan_vectors(const __grid_constant__ launch job) {
    scan(job,
         VectorTester<Source, Width, PrecompiledJudge<Source>>{job.slice, {job.slice.predicate}});
}

template <int Width>
__global__ void __launch_bounds__(SCAN_THREADS, WEIGH_BLOCKS)
    weigh_vectors(const __grid_constant__ launch job) {
    using Judge = PrecompiledJudge<SOURCE_PAIR>;
    scan(job, VectorTester<SOURCE_PAIR, Width, Judge>{job.slice, {job.slice.predicate}},
         Weigher{job, job.slice.a_type, job.slice.a_type});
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

const void *weigh_kernel(unsigned width) {
    return for_width(width, [](auto known) {
        return reinterpret_cast<const void *>(weigh_vectors<decltype(known)::value>);
    });
}
