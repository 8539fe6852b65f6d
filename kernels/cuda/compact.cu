// Gathers with the precompiled tests.
#include "kernels/cuda/compact.cuh"
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/input.cuh"

namespace {

template <source Source, int Width, unsigned Extras>
__global__ void __launch_bounds__(COMPACT_MAX_THREADS)
    compact_vectors(const __grid_constant__ launch job) {
    compact<Extras>(job, Input<Source, Width>{job.slice, {job.slice.predicate}});
}

// The kernel for the first of these sets that has all the extras.
template <source Source, int Width, unsigned Set, unsigned... Others>
const void *first_with(unsigned extras) {
    if constexpr (sizeof...(Others) != 0)
        if (extras & ~Set) return first_with<Source, Width, Others...>(extras);
    return reinterpret_cast<const void *>(compact_vectors<Source, Width, Set>);
}

} // namespace

const void *compact_kernel(source source, unsigned width, unsigned extras) {
    return for_width(width, [=](auto known) {
        constexpr int WIDTH = decltype(known)::value;
        if (source == SOURCE_ELEMENT)
            return first_with<SOURCE_ELEMENT, WIDTH, 0, AUX_INDICES,
                              AUX_CARRY | AUX_INDICES | AUX_ROWS>(extras);
        return first_with<SOURCE_NEIGHBOURS, WIDTH, 0, AUX_COUNTS | AUX_INDICES, AUX_CARRY,
                          AUX_INVERSE | AUX_ROWS, ALL_AUX>(extras);
    });
}
