// Gathers with the precompiled tests.
#include "kernels/cuda/compact.cuh"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/input.cuh"

namespace {

template <source Source, int Width, bool HasExtras>
__global__ void __launch_bounds__(COMPACT_MAX_THREADS)
    compact_vectors(const __grid_constant__ launch job) {
    compact<HasExtras>(job, Input<Source, Width>{job.slice, {job.slice.test}});
}

template <source Source, int Width> const void *kernel_for(bool has_extras) {
    return reinterpret_cast<const void *>(has_extras ? compact_vectors<Source, Width, true>
                                                     : compact_vectors<Source, Width, false>);
}

} // namespace

const void *compact_kernel(source source, unsigned width, bool has_extras) {
    return for_width(width, [=](auto known) {
        constexpr int WIDTH = decltype(known)::value;
        return source == SOURCE_ELEMENT ? kernel_for<SOURCE_ELEMENT, WIDTH>(has_extras)
                                        : kernel_for<SOURCE_NEIGHBOURS, WIDTH>(has_extras);
    });
}
