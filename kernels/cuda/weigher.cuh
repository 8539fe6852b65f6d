// SINK_ERRORS's part of a scan. Bounds in f32 clear most differences of raising a peak; only the
// rest are read again and weighed exactly.
#pragma once

#include "kernels/cuda/scan.cuh"
#include "kernels/cuda/vector.cuh"
#include "kernels/passes/error_stats.h"

// At least |a - b|, or NaN; and at most |b|.
struct Bounds {
    float gap, scale;
};

template <class T> __device__ inline Bounds bound_integers(T a, T b, T sign) {
    const T gap = (a ^ sign) > (b ^ sign) ? a - b : b - a, scale = b & sign ? -b : b;
    if (sizeof(T) == 8) return {__ull2float_ru(gap), __ull2float_rz(scale)};
    return {__uint2float_ru(gap), __uint2float_rz(scale)};
}

__device__ inline Bounds bound_floats(float a, float b) {
    return {fmaxf(__fsub_ru(a, b), __fsub_ru(b, a)), fabsf(b)};
}

__device__ inline float widened(uint16_t bits, bool is_f16) {
    float value = __uint_as_float(uint32_t(bits) << 16);
    if (is_f16) asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

template <class T> __device__ inline Bounds bound_floats(T a, T b, unsigned type) {
    if (sizeof(T) == 2)
        return bound_floats(widened(a, type == UNIQD_F16), widened(b, type == UNIQD_F16));
    if (sizeof(T) == 4) return bound_floats(__uint_as_float(a), __uint_as_float(b));
    const double x = __longlong_as_double(a), y = __longlong_as_double(b);
    return {__double2float_ru(fabs(x - y)), __double2float_rz(fabs(y))};
}

class Weigher {
    const launch &job;
    const unsigned a_type, b_type;
    error_stats found = no_errors();
    // The warp's peaks in earlier tiles, rounded down. A later index must pass them, not tie.
    float absolute = -1, relative = -1;
    uint32_t cleared[ROWS] = {};

    template <int Width, class Bound>
    __device__ void clear_with(const Vector<Width> (&a)[ROWS], const Vector<Width> (&b)[ROWS],
                               Bound bound) {
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            cleared[row] = Single<Width>::mask([&](int i) {
                const Bounds pair = bound(a[row].elements[i], b[row].elements[i]);
                return (pair.gap <= absolute) & !(pair.gap > __fmul_rd(relative, pair.scale));
            });
    }

    __device__ static float warp_peak(argmax mine) {
        return __int_as_float(warp_highest(__float_as_int(__double2float_rd(mine.value))));
    }

    __device__ static argmax from_lane(argmax mine, int distance) {
        return {__shfl_xor_sync(WHOLE_WARP, mine.value, distance),
                __shfl_xor_sync(WHOLE_WARP, mine.index, distance)};
    }

public:
    static constexpr bool WEIGHS = true;

    // The types are the slice's.
    __device__ Weigher(const launch &job, unsigned a_type, unsigned b_type)
        : job(job), a_type(a_type), b_type(b_type) {}

    template <int Width>
    __device__ void see(const Vector<Width> (&a)[ROWS], const Vector<Width> (&b)[ROWS],
                        const uint32_t (&masks)[ROWS]) {
        using T = Element<Width>;
        if (a_type != b_type || !count_bits(masks)) return;
        const T sign = a_type >= UNIQD_I8 && a_type <= UNIQD_I64 ? Single<Width>::TOP : 0;
        if (Width > 1 && a_type >= UNIQD_F16)
            clear_with(a, b, [&](T x, T y) { return bound_floats(x, y, a_type); });
        else clear_with(a, b, [&](T x, T y) { return bound_integers(x, y, sign); });
    }

    template <uint32_t Span> __device__ void take(uint32_t first, const uint32_t (&masks)[ROWS]) {
        uint64_t suspects = 0;
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            suspects |= uint64_t(masks[row] & ~cleared[row]) << row * Span;
        if (!__any_sync(WHOLE_WARP, suspects != 0)) return;
        for (; suspects; suspects &= suspects - 1) {
            const uint32_t bit = LOWEST_BIT(suspects);
            add_error_at(&job.slice, first + bit / Span * SCAN_THREADS * Span + bit % Span, a_type,
                         b_type, &found);
        }
        absolute = warp_peak(found.absolute);
        relative = warp_peak(found.relative);
    }

    // For the whole block, before it arrives.
    __device__ void hand_in() {
        __shared__ error_stats of_warps[SCAN_THREADS / WARP];
        for (int distance = WARP / 2; distance; distance /= 2) {
            const error_stats other{from_lane(found.absolute, distance),
                                    from_lane(found.relative, distance),
                                    __shfl_xor_sync(WHOLE_WARP, found.nans, distance)};
            errors_merge(&found, &other);
        }
        if (lane_id() == 0) of_warps[warp_id()] = found;
        __syncthreads();
        if (threadIdx.x != 0) return;
        for (int warp = 1; warp < SCAN_THREADS / WARP; warp++)
            errors_merge(&found, &of_warps[warp]);
        job.block_errors[blockIdx.x] = found;
        __threadfence_system();
    }
};
