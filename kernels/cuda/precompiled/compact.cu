// Stream compaction kernels for the precompiled predicates.
#include "kernels/cuda/precompiled/compact.h"
#include "kernels/cuda/precompiled/dispatch.cuh"
#include "kernels/cuda/primitives/compact.cuh"
#include "kernels/cuda/primitives/vector_input.cuh"

namespace {

template <source Source, int Width, unsigned Aux>
__global__ void __launch_bounds__(COMPACT_MAX_THREADS)
    compact_vectors(const __grid_constant__ kernel_params params) {
    compact<Aux>(params, VectorInput<Source, Width>{params.slice, {params.slice.predicate}});
}

// The kernel for the first of these sets that has all the auxiliary outputs.
template <source Source, int Width, unsigned Set, unsigned... Others>
const void *first_with(unsigned aux) {
    if constexpr (sizeof...(Others) != 0)
        if (aux & ~Set) return first_with<Source, Width, Others...>(aux);
    return reinterpret_cast<const void *>(compact_vectors<Source, Width, Set>);
}

} // namespace

const void *compact_kernel(source source, unsigned width, unsigned aux) {
    return for_width(width, [=](auto known) {
        constexpr int WIDTH = decltype(known)::value;
        if (source == SOURCE_ELEMENT)
            return first_with<SOURCE_ELEMENT, WIDTH, 0, AUX_INDICES,
                              AUX_CARRY | AUX_INDICES | AUX_ROWS>(aux);
        return first_with<SOURCE_NEIGHBOURS, WIDTH, 0, AUX_COUNTS | AUX_INDICES, AUX_CARRY,
                          AUX_INVERSE | AUX_ROWS, ALL_AUX>(aux);
    });
}
