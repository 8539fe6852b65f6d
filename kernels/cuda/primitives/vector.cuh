// The precompiled predicates on 16-byte vectors. Each returns a mask: bit i flags element i.
#pragma once

#include "kernels/cuda/primitives/params.h"

template <int Width> struct Unsigned;
template <> struct Unsigned<1> { using type = uint8_t; };
template <> struct Unsigned<2> { using type = uint16_t; };
template <> struct Unsigned<4> { using type = uint32_t; };
template <> struct Unsigned<8> { using type = uint64_t; };
template <> struct Unsigned<16> { using type = uint4; };
template <int Width> using Element = typename Unsigned<Width>::type;

template <int Width> constexpr uint32_t PER_VECTOR = VECTOR_BYTES / Width;
template <int Width> constexpr uint32_t ALL_FLAGS = (1U << PER_VECTOR<Width>)-1;

template <int Width> union Vector {
    uint4 whole;
    uint32_t words[4];
    Element<Width> elements[PER_VECTOR<Width>];
};

// A thread's part of a tile, and its flags: a vector and a mask for each stripe.
template <int Width> using Stripes = Vector<Width>[STRIPES];
using Masks = uint32_t[STRIPES];

__device__ inline uint32_t count_bits(const Masks &masks) {
    uint32_t count = 0;
#pragma unroll
    for (int s = 0; s < STRIPES; s += 2) count += __popc(masks[s] | masks[s + 1] << 16);
    return count;
}

// SIMD within a register (SWAR), for 1- and 2-byte elements. Each one's flag is its top bit.
template <int Width> struct Swar {
    static constexpr uint32_t ONES = Width == 1 ? 0x01010101 : 0x00010001;
    static constexpr uint32_t TOP = ONES << (8 * Width - 1);

    __device__ static uint32_t repeat(uint64_t value) { return Element<Width>(value) * ONES; }
    __device__ static uint32_t nonzero(uint32_t x) { return ((x & ~TOP) + ~TOP) | x; }

    __device__ static uint32_t key(uint32_t x, uint64_t flip) {
        return x ^ ((x & TOP) >> (8 * Width - 1)) * Element<Width>(flip);
    }

    __device__ static uint32_t in_range(uint32_t x, const range &range) {
        x = key(x, range.flip);
        const uint32_t low = repeat(range.low), span = repeat(range.span);
        const uint32_t above = ((x | TOP) - (low & ~TOP)) ^ ((x ^ ~low) & TOP);
        const uint32_t rest_fits = (span | TOP) - (above & ~TOP);
        return (span & ~above) | (~(span ^ above) & rest_fits);
    }

    __device__ static uint32_t differs_in_value(uint32_t x, uint32_t y, const difference &how) {
        if (Width == 1 && how.kind == DIFFERENT_TRUTH) return nonzero(x) ^ nonzero(y);
        const uint32_t to_top = ~TOP - repeat(how.nan_above);
        const uint32_t x_nan = (x & ~TOP) + to_top, y_nan = (y & ~TOP) + to_top;
        const uint32_t differs = nonzero(x ^ y) & (((x | y) & ~TOP) + ~TOP);
        return how.nans_equal ? differs & ~(x_nan & y_nan) : differs | x_nan;
    }

    // The multiplication lines up the top bits of eight bytes in the highest byte.
    __device__ static uint32_t fold(uint32_t first, uint32_t second) {
        return ((first >> 4 & 0x08080808) | (second & 0x80808080)) * 0x00204081;
    }

    template <class Flag> __device__ static uint32_t mask(Flag of_word) {
        const uint32_t a = of_word(0), b = of_word(1), c = of_word(2), d = of_word(3);
        if (Width == 2) return fold(__byte_perm(a, b, 0x7531), __byte_perm(c, d, 0x7531)) >> 24;
        return __byte_perm(fold(a, b), fold(c, d), 0x7300) >> 16;
    }
};

// One element at a time, for wider elements.
template <int Width> struct Scalar {
    using T = Element<Width>;
    static constexpr T TOP = T(1) << (8 * Width - 1);

    __device__ static T key(T x, uint64_t flip) { return x & TOP ? x ^ T(flip) : x; }

    __device__ static bool in_range(T x, const range &range) {
        return T(key(x, range.flip) - T(range.low)) <= T(range.span);
    }

    __device__ static bool differs_in_value(uint32_t x, uint32_t y, const difference &how) {
        return floats_differ(__uint_as_float(x), __uint_as_float(y), how);
    }
    __device__ static bool differs_in_value(uint64_t x, uint64_t y, const difference &how) {
        return floats_differ(__longlong_as_double(x), __longlong_as_double(y), how);
    }
    template <class F> __device__ static bool floats_differ(F x, F y, const difference &how) {
        return (x != y) & !(how.nans_equal & (x != x) & (y != y));
    }

    template <class Flag> __device__ static uint32_t mask(Flag of_element) {
        uint32_t bits = 0;
#pragma unroll
        for (uint32_t i = 0; i < PER_VECTOR<Width>; i++) bits |= uint32_t(of_element(i)) << i;
        return bits;
    }
};

template <int Width> __device__ inline Vector<Width> keys_of(Vector<Width> x, uint64_t flip) {
    if constexpr (Width < 4) {
#pragma unroll
        for (auto &word : x.words) word = Swar<Width>::key(word, flip);
    } else {
#pragma unroll
        for (auto &element : x.elements) element = Scalar<Width>::key(element, flip);
    }
    return x;
}

template <int Width> __device__ inline uint32_t in_range(Vector<Width> x, const range &range) {
    if constexpr (Width < 4) {
        using P = Swar<Width>;
        return P::mask([&](int i) { return P::in_range(x.words[i], range); });
    } else {
        using S = Scalar<Width>;
        return S::mask([&](int i) { return S::in_range(x.elements[i], range); });
    }
}

template <bool ByBits, int Width>
__device__ inline uint32_t differing(Vector<Width> x, Vector<Width> y, const difference &how) {
    if constexpr (Width < 4) {
        using P = Swar<Width>;
        return P::mask([&](int i) {
            return ByBits ? P::nonzero(x.words[i] ^ y.words[i])
                          : P::differs_in_value(x.words[i], y.words[i], how);
        });
    } else {
        using S = Scalar<Width>;
        return S::mask([&](int i) {
            return ByBits ? x.elements[i] != y.elements[i]
                          : S::differs_in_value(x.elements[i], y.elements[i], how);
        });
    }
}

// A Predicate flags a thread's vectors, before negation. `others` are b's, or the predecessors.
template <source Source> struct PrecompiledPredicate {
    const predicate &how;
    template <int Width>
    __device__ void operator()(const Stripes<Width> &stripes, const Stripes<Width> &others,
                               Masks &masks) const {
        if (Source == SOURCE_ELEMENT) {
#pragma unroll
            for (int i = 0; i < STRIPES; i++) masks[i] = in_range(stripes[i], how.range);
        } else if (how.difference.kind == DIFFERENT_BITS) {
#pragma unroll
            for (int i = 0; i < STRIPES; i++)
                masks[i] = differing<true>(stripes[i], others[i], how.difference);
        } else {
#pragma unroll
            for (int i = 0; i < STRIPES; i++)
                masks[i] = differing<false>(stripes[i], others[i], how.difference);
        }
    }
};

// The vector that starts one element earlier.
template <int Width>
__device__ inline Vector<Width> predecessors(Vector<Width> x, Element<Width> before) {
    Vector<Width> out;
    if constexpr (Width < 4) {
        out.words[0] = x.words[0] << 8 * Width | before;
#pragma unroll
        for (int i = 1; i < 4; i++)
            out.words[i] = __funnelshift_l(x.words[i - 1], x.words[i], 8 * Width);
    } else {
        out.elements[0] = before;
#pragma unroll
        for (uint32_t i = 1; i < PER_VECTOR<Width>; i++) out.elements[i] = x.elements[i - 1];
    }
    return out;
}

// The bits of a vector's mask that are for elements before `end`, where it starts at `start`.
template <int Width> __device__ inline uint32_t mask_before(uint32_t start, uint32_t end) {
    return start < end ? (1U << min(end - start, PER_VECTOR<Width>)) - 1 : 0;
}

// The first 1 to 15 bytes of a vector, and zeros. A whole load could not fault, but it would pass
// the end of the caller's allocation, which compute-sanitizer reports.
__device__ inline uint4 load_partial(const uint4 *vector, uint32_t bytes) {
    const auto part = [&](auto zero) -> uint64_t {
        using T = decltype(zero);
        const uint32_t at = bytes & -(2 * sizeof(T));
        const T *from = reinterpret_cast<const T *>(reinterpret_cast<const char *>(vector) + at);
        return bytes & sizeof(T) ? uint64_t(__ldcg(from)) << 8 * (at % 8) : 0;
    };
    const uint64_t half = part(0ULL), rest = part(0U) | part(uint16_t{}) | part(uint8_t{});
    const uint64_t low = bytes & 8 ? half : rest, high = bytes & 8 ? rest : 0;
    return {uint32_t(low), uint32_t(low >> 32), uint32_t(high), uint32_t(high >> 32)};
}

__device__ inline void prefetch_line(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}
