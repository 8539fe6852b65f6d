// Reduction kernels for two packed arrays of one float type, with a tolerance.
#include "kernels/cuda/precompiled/closeness.h"
#include "kernels/cuda/precompiled/dispatch.cuh"
#include "kernels/cuda/primitives/error_reducer.cuh"
#include "kernels/cuda/primitives/vector_flagger.cuh"

namespace {

template <uniqd_type Type> __device__ auto decoded(Element<Number<Type>::SIZE> bits) {
    if constexpr (Type == UNIQD_F64) return __longlong_as_double(bits);
    else return as_f32<Type>(bits);
}

// Rounded twice, as on the CPU, and not fused.
__device__ float allowed_gap(float rtol, float atol, float scale) {
    return __fadd_rn(atol, __fmul_rn(rtol, scale));
}
__device__ double allowed_gap(double rtol, double atol, double scale) {
    return __dadd_rn(atol, __dmul_rn(rtol, scale));
}

// The negation of a program's OP_CLOSE.
template <uniqd_type Type> struct NotClose {
    using F = decltype(decoded<Type>(0));
    const F rtol, atol;
    const bool nans_equal;

    __device__ bool is_close(F a, F b) const {
        const bool is_within = fabs(a - b) <= allowed_gap(rtol, atol, fabs(b));
        return (a == b) | (is_within & isfinite(a) & isfinite(b)) |
               (nans_equal & isnan(a) & isnan(b));
    }

    template <int Width>
    __device__ void operator()(const Stripes<Width> &a, const Stripes<Width> &b,
                               Masks &masks) const {
#pragma unroll
        for (int s = 0; s < STRIPES; s++)
            masks[s] = Scalar<Width>::mask([&](int i) {
                return !is_close(decoded<Type>(a[s].elements[i]), decoded<Type>(b[s].elements[i]));
            });
    }
};

template <uniqd_type Type, bool ReducesErrors>
__global__ void __launch_bounds__(REDUCE_THREADS, ReducesErrors ? ERROR_BLOCKS : SEGMENTED_BLOCKS)
    reduce_close(const __grid_constant__ kernel_params params, const closeness how) {
    using F = typename NotClose<Type>::F;
    const auto make_flagger = [&](const slice &work) {
        return VectorFlagger<SOURCE_PAIR, Number<Type>::SIZE, NotClose<Type>>{
            work, {F(how.rtol), F(how.atol), how.nans_equal}};
    };
    if constexpr (ReducesErrors) reduce_with_errors<true, Type, Type>(params, make_flagger);
    else reduce<true>(params, make_flagger);
}

template <uniqd_type Type> const void *kernel_for(bool reduces_errors) {
    return reinterpret_cast<const void *>(reduces_errors ? reduce_close<Type, true>
                                                         : reduce_close<Type, false>);
}

} // namespace

const void *closeness_kernel(uniqd_type type, bool reduces_errors) {
    switch (type) {
    case UNIQD_F8E4M3: return kernel_for<UNIQD_F8E4M3>(reduces_errors);
    case UNIQD_F8E5M2: return kernel_for<UNIQD_F8E5M2>(reduces_errors);
    case UNIQD_F16: return kernel_for<UNIQD_F16>(reduces_errors);
    case UNIQD_BF16: return kernel_for<UNIQD_BF16>(reduces_errors);
    case UNIQD_F32: return kernel_for<UNIQD_F32>(reduces_errors);
    default: return kernel_for<UNIQD_F64>(reduces_errors);
    }
}
