// What is known of an element type at compile time, and its values as floats.
#pragma once

#include "kernels/cuda/primitives/vector.cuh"
#include "kernels/passes/decode.h"

// The size is 0 for a complex type, for a record, and for UNIQD_NO_TYPE.
template <unsigned Type> struct Number {
    static constexpr int SIZE = 0;
    static constexpr auto KIND = KIND_COMPLEX;
};
#define AS_NUMBER(tag, number, name, bytes, kind, ...)                                             \
    template <> struct Number<number> {                                                            \
        static constexpr int SIZE = bytes;                                                         \
        static constexpr auto KIND = KIND_##kind;                                                  \
    };
UNIQD_TYPES(AS_NUMBER)
#define AS_TIME_NUMBER(tag, number, name, bytes) AS_NUMBER(tag, number, name, bytes, SIGNED, 0)
UNIQD_TIME_TYPES(AS_TIME_NUMBER)

template <unsigned Type> constexpr bool FITS_F32 = Number<Type>::SIZE <= 2 || Type == UNIQD_F32;

template <bool IsF32> struct FloatChoice { using type = float; };
template <> struct FloatChoice<false> { using type = double; };
template <bool IsF32> using Float = typename FloatChoice<IsF32>::type;

__device__ inline float from_f16(uint16_t bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

// For a type that FITS_F32. Conversion instructions are slow, so an integer goes into the fraction
// of 2^23.
template <unsigned Type> __device__ inline float as_f32(uint32_t bits) {
    if (Type == UNIQD_F16) return from_f16(bits);
    if (Type == UNIQD_F8E5M2) return from_f16(bits << 8);
#if __CUDA_ARCH__ >= 890
    if (Type == UNIQD_F8E4M3) {
        uint32_t halves;
        asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(uint16_t(bits)));
        return from_f16(halves);
    }
#endif
    if (Number<Type>::KIND == KIND_FLOAT) return decode_float(bits, facts_of(Type));
    if (Number<Type>::KIND == KIND_BOOL) return bits ? 1.0F : 0.0F;
    constexpr uint32_t SIGN = Type == UNIQD_I8 ? 0x80 : Type == UNIQD_I16 ? 0x8000 : 0;
    return __uint_as_float(0x4b000000 ^ SIGN ^ bits) - (0x1p23F + SIGN);
}
