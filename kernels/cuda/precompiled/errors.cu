#include "kernels/cuda/precompiled/dispatch.cuh"
#include "kernels/cuda/precompiled/errors.h"
#include "kernels/cuda/primitives/error_reducer.cuh"
#include "kernels/cuda/primitives/vector_flagger.cuh"

namespace {

template <unsigned Type, int Width>
__global__ void __launch_bounds__(REDUCE_THREADS, ERROR_BLOCKS)
    reduce_errors(const __grid_constant__ kernel_params params) {
    reduce_with_errors<true, Type, Type>(params, PrecompiledFlaggers<SOURCE_PAIR, Width>{});
}

} // namespace

const void *errors_kernel(uniqd_type type, unsigned width) {
#define AS_CASE(tag, number, name, bytes, ...)                                                     \
    case number: return reinterpret_cast<const void *>(reduce_errors<number, bytes>);
    switch (type) {
        UNIQD_TYPES(AS_CASE)
    case UNIQD_TIME:
    case UNIQD_DURATION: return reinterpret_cast<const void *>(reduce_errors<UNIQD_TIME, 8>);
    default:
        return for_width(width, [](auto known) {
            return reinterpret_cast<const void *>(
                reduce_errors<UNIQD_NO_TYPE, decltype(known)::value>);
        });
    }
}
