// The error reduction of a diff. The values in registers give the sums, and bounds which show that
// most differences cannot raise a maximum. The rest are reloaded and computed exactly, as is any
// tile whose sums cannot be trusted, and all records and complex numbers.
#pragma once

#include "kernels/cuda/primitives/numbers.cuh"
#include "kernels/cuda/primitives/reduce.cuh"

// Of a few pairs, with no scale.
template <class F> struct PlainSums {
    F gaps = 0, gap_squares = 0, a_squares = 0, b_squares = 0, products = 0;

    __device__ void add(F a, F b, F gap) {
        gaps += gap;
        gap_squares = fma(gap, gap, gap_squares);
        a_squares = fma(a, a, a_squares);
        b_squares = fma(b, b, b_squares);
        products = fma(a, b, products);
    }

    template <class Other> __device__ void add(const PlainSums<Other> &part) {
        gaps += part.gaps;
        gap_squares += part.gap_squares;
        a_squares += part.a_squares;
        b_squares += part.b_squares;
        products += part.products;
    }
};

__device__ inline bool squares_are_safe(float squares, bool are_all_zero) {
    return f32_squares_are_safe(squares, are_all_zero);
}
__device__ inline bool squares_are_safe(double squares, bool are_all_zero) {
    return f64_squares_are_safe(squares, are_all_zero);
}

__device__ inline float product_below(float x, float y) { return __fmul_rd(x, y); }
__device__ inline double product_below(double x, double y) { return __dmul_rd(x, y); }

// The warp's largest, rounded down. Errors are -1 or from 0 up, so their bits have the same order.
__device__ inline void lower_bound_of(argmax mine, float &out) {
    out = __int_as_float(warp_max(__float_as_int(__double2float_rd(mine.value))));
}
__device__ inline void lower_bound_of(argmax mine, double &out) {
    out = __longlong_as_double(warp_max(__double_as_longlong(mine.value)));
}

// ulps_between() for both 16-bit halves of a word.
__device__ inline uint32_t ulps_of_halves(uint32_t a, uint32_t b) {
    const uint32_t x = a & 0x7fff7fff, y = b & 0x7fff7fff;
    uint32_t opposite; // each half's top bit, repeated
    asm("prmt.b32 %0, %1, 0, 0xbb99;" : "=r"(opposite) : "r"(a ^ b));
    return x + y - 2 * (__vminu2(x, y) & ~opposite);
}

// With UNIQD_NO_TYPE, the types are the slice's.
template <unsigned AType, unsigned BType> class ErrorReducer {
    static constexpr int A_BYTES = Number<AType>::SIZE, B_BYTES = Number<BType>::SIZE;
    static constexpr bool HAS_NUMBERS = A_BYTES && B_BYTES;
    static constexpr bool HAS_ULPS = AType == BType && Number<AType>::KIND == KIND_FLOAT;
    static constexpr int WIDTH = !HAS_NUMBERS ? 1 : A_BYTES > B_BYTES ? A_BYTES : B_BYTES;
    using F = Float<FITS_F32<AType> && FITS_F32<BType>>;
    using Ulps = Element<WIDTH == 8 ? 8 : 4>; // for narrow floats, one in each half

    outcome &found; // by the exact path, which is too rare to be given registers
    // The warp's maxima in earlier tiles. A later index must exceed them, not tie.
    F absolute, relative;
    uint32_t excluded[STRIPES] = {};
    bool is_summed = false; // the present tile
    PlainSums<double> sums;
    uint32_t pairs;
    Ulps ulps;

    // The gap is no less than |a - b| is in f64, or else NaN.
    struct Pair {
        F a, b, gap;
    };

    __device__ static Pair pair_of(Element<WIDTH> a_bits, Element<WIDTH> b_bits) {
        if constexpr (sizeof(F) == sizeof(float)) {
            const float a = as_f32<AType>(a_bits), b = as_f32<BType>(b_bits);
            return {a, b, fmaxf(__fsub_ru(a, b), __fsub_ru(b, a))};
        } else {
            const exact a = exact_of(a_bits, AType), b = exact_of(b_bits, BType);
            return {a.real + a.residue, b.real + b.residue, distance(a, b)};
        }
    }

    // Hides the bytes' origin, or the compiler would keep the predicate's floats, and spill them.
    __device__ static Vector<WIDTH> decoded_anew(Vector<WIDTH> bytes) {
#pragma unroll
        for (uint32_t &word : bytes.words)
            if (WIDTH == 1) asm volatile("mov.b32 %0, %0;" : "+r"(word));
        return bytes;
    }

    __device__ static Ulps most_of(Ulps one, Ulps other) {
        if constexpr (WIDTH <= 2) return __vmaxu2(one, other);
        else return max(one, other);
    }

    template <int Span> __device__ static Ulps ulps_of(Vector<WIDTH> a, Vector<WIDTH> b) {
        Ulps most = 0;
#pragma unroll
        for (int i = 0; i < (WIDTH == 8 ? Span : (Span * WIDTH + 3) / 4); i++) {
            if constexpr (WIDTH == 1) {
                constexpr uint32_t HIGH = 0xff00ff00;
                most = most_of(most, ulps_of_halves(a.words[i] & HIGH, b.words[i] & HIGH));
                most =
                    most_of(most, ulps_of_halves(a.words[i] << 8 & HIGH, b.words[i] << 8 & HIGH));
            } else if constexpr (WIDTH == 2) {
                most = most_of(most, ulps_of_halves(a.words[i], b.words[i]));
            } else {
                most = most_of(most, ulps_between(a.elements[i], b.elements[i], WIDTH));
            }
        }
        return most;
    }

    // Whether a side's squares can be trusted. Of the narrow types, none can underflow.
    template <unsigned Type>
    __device__ static bool side_is_safe(F squares, const Stripes<WIDTH> &values) {
        if (squares_are_safe(squares, false)) return true;
        if (Type != UNIQD_BF16 && Type != UNIQD_F32 && Type != UNIQD_F64) return squares == 0;
        uint32_t words[2] = {};
#pragma unroll
        for (int s = 0; s < STRIPES; s++)
#pragma unroll
            for (int i = 0; i < 4; i++) words[i % 2] |= values[s].words[i];
        if (Type == UNIQD_F64) return !(words[0] | words[1] << 1);
        return !((words[0] | words[1]) & (Type == UNIQD_F32 ? 0x7fffffff : 0x7fff7fff));
    }

public:
    static constexpr bool IS_ACTIVE = true;

    __device__ explicit ErrorReducer(outcome &found) : found(found) {}

    __device__ void begin() {
        found = no_outcome();
        absolute = relative = -1;
        sums = {};
        pairs = ulps = 0;
    }

    // Each stripe has Span pairs, and zeros past those and past the slice's end.
    template <int Span, int Width>
    __device__ void observe(const Stripes<Width> &a, const Stripes<Width> &b) {
        if constexpr (HAS_NUMBERS && Width == WIDTH) {
            PlainSums<F> tile;
            Ulps most = ulps;
#pragma unroll
            for (int s = 0; s < STRIPES; s++) {
                PlainSums<F> stripe; // so that rounding errors stay few
                const Vector<WIDTH> x = decoded_anew(a[s]), y = decoded_anew(b[s]);
                excluded[s] = 0;
#pragma unroll
                for (int i = 0; i < Span; i++) {
                    const Pair pair = pair_of(x.elements[i], y.elements[i]);
                    (s ? stripe : tile).add(pair.a, pair.b, pair.gap);
                    if ((pair.gap <= absolute) &
                        !(pair.gap > product_below(relative, fabs(pair.b))))
                        excluded[s] |= 1U << i;
                }
                if (s) tile.add(stripe);
                if (HAS_ULPS) most = most_of(most, ulps_of<Span>(a[s], b[s]));
            }
            is_summed = squares_are_safe(tile.gap_squares, tile.gaps == 0) &&
                        side_is_safe<AType>(tile.a_squares, a) &&
                        side_is_safe<BType>(tile.b_squares, b);
            if (!is_summed) return;
            sums.add(tile);
            ulps = most;
        }
    }

    // The same for a flagger that takes one element from each stripe, and holds no values.
    __device__ void observe_elements(const slice &work, uint32_t first) {
        if constexpr (HAS_NUMBERS) {
            Stripes<WIDTH> a = {}, b = {};
#pragma unroll
            for (int s = 0; s < STRIPES; s++) {
                const uint32_t index = first + s * REDUCE_THREADS;
                if (index >= work.length) continue;
                a[s].elements[0] =
                    load_number(static_cast<const char *>(work.a) + index * work.a_stride, A_BYTES);
                b[s].elements[0] =
                    load_number(static_cast<const char *>(work.b) + index * work.b_stride, B_BYTES);
            }
            observe<1>(a, b);
        }
    }

    template <uint32_t Span>
    __device__ void accumulate(const slice &work, uint32_t first, const Masks &masks) {
        constexpr uint32_t STRIPE = REDUCE_THREADS * Span;
        const bool is_full = first + (STRIPES - 1) * STRIPE + Span <= uint32_t(work.length);
        uint32_t any = 0;
#pragma unroll
        for (int s = 0; s < STRIPES; s++) any |= masks[s] & ~excluded[s];
        if (!__any_sync(FULL_WARP, any || !is_summed || !is_full)) {
            pairs += STRIPES * Span;
            return;
        }
        uint64_t candidates = 0, present = 0;
#pragma unroll
        for (int s = 0; s < STRIPES; s++) {
            candidates |= uint64_t(masks[s] & ~excluded[s]) << s * Span;
            present |= uint64_t(mask_before<VECTOR_BYTES / Span>(first + s * STRIPE, work.length))
                       << s * Span;
        }
        if (is_summed) pairs += COUNT_BITS(present);
        const unsigned a_type = AType ? AType : work.a_type, b_type = BType ? BType : work.b_type;
        const auto lowest = [=](uint64_t bits) {
            const uint32_t bit = LOWEST_BIT(bits);
            return first + bit / Span * STRIPE + bit % Span;
        };
        for (; present && !is_summed; present &= present - 1)
            add_to_sums_at(&work, lowest(present), a_type, b_type, &found.errors.sums);
        for (; candidates; candidates &= candidates - 1)
            add_error_at(&work, lowest(candidates), a_type, b_type, &found.errors);
        lower_bound_of(found.errors.absolute, absolute);
        lower_bound_of(found.errors.relative, relative);
    }

    // For the whole block. Thread 0 then has its errors.
    __device__ void end() {
        const uint64_t most = WIDTH > 2 ? ulps : max(ulps & 0xffff, ulps >> 16) >> (WIDTH == 1) * 8;
        if (pairs)
            sums_merge(&found.errors.sums,
                       {pairs, HAS_ULPS ? most + 1 : 0, sums.gaps, sums.gap_squares, sums.a_squares,
                        sums.b_squares, sums.products, 0, 0, 0});
        merge_threads<true>(found);
    }

    __device__ outcome *result() const { return &found; }
};

template <bool MaySegment, unsigned AType, unsigned BType, class MakeFlagger>
__device__ inline void reduce_with_errors(const kernel_params &params, MakeFlagger make_flagger) {
    __shared__ outcome found[REDUCE_THREADS];
    reduce<MaySegment>(params, make_flagger, ErrorReducer<AType, BType>{found[threadIdx.x]});
}
