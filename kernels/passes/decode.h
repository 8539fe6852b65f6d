/* From the bits of an element to its value, or to its modulus. C and CUDA. */
#pragma once

#include "kernels/backend/host_device.h"
#include "proto/model/facts.h"

/* In a switch on a type: returns an expression in `facts`, which the compiler then knows. */
#define RETURN_WITH_FACTS(expression, number, ...)                                                 \
    case number: {                                                                                 \
        const struct type_facts facts = TYPE_FACTS(__VA_ARGS__);                                   \
        return expression;                                                                         \
    }

/* type_facts_of() for device code, and for a type that is a constant. */
HOST_DEVICE struct type_facts facts_of(unsigned type) {
    const struct type_facts none = {"", 0, KIND_BOOL, 0, 0, 0, 0, 0};
#define AS_FACTS(tag, ...) RETURN_WITH_FACTS(facts, __VA_ARGS__)
#define AS_COMPLEX_FACTS(tag, number, ...)                                                         \
    case number: {                                                                                 \
        const struct type_facts facts = COMPLEX_FACTS(__VA_ARGS__);                                \
        return facts;                                                                              \
    }
#define RETURN_INTEGER_FACTS(number, name, bytes, kind)                                            \
    case number: {                                                                                 \
        const struct type_facts facts = INTEGER_FACTS(name, bytes, kind);                          \
        return facts;                                                                              \
    }
#define AS_TIME_FACTS(tag, number, name, bytes) RETURN_INTEGER_FACTS(number, name, bytes, SIGNED)
#define AS_COLUMN_FACTS(tag, number, name, bytes)                                                  \
    RETURN_INTEGER_FACTS(number, name, bytes, UNSIGNED)
    switch (type) {
        UNIQD_TYPES(AS_FACTS)
        UNIQD_COMPLEX_TYPES(AS_COMPLEX_FACTS)
        UNIQD_TIME_TYPES(AS_TIME_FACTS)
        UNIQD_COLUMN_TYPES(AS_COLUMN_FACTS)
    default: return none;
    }
}

HOST_DEVICE float f32_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* For a float of up to 32 bits. It makes no subnormal f32, which some CPUs are slow with. */
HOST_DEVICE float decode_float(uint32_t bits, struct type_facts type) {
    const int shift = 23 - type.fraction_bits, width = 8 * (int)type.size;
    if (type.bias == 127) return f32_from_bits(bits << shift);
    const uint32_t magnitude = bits & ((1U << (width - 1)) - 1), rebias = 127 - type.bias;
    const float subnormal =
        (float)(int32_t)magnitude * f32_from_bits((rebias + 1 - type.fraction_bits) << 23);
    uint32_t wide;
    memcpy(&wide, &subnormal, sizeof wide);
    if (magnitude >= 1U << type.fraction_bits) wide = (magnitude << shift) + (rebias << 23);
    if (magnitude > (uint32_t)type.max_finite) wide |= 0x7f800000;
    return f32_from_bits(wide | (bits ^ magnitude) << (32 - width));
}

/* For every back end to give the same bits, none may fuse it with a sum. On the CPU, what computes
 * a modulus is compiled with -ffp-contract=off. */
HOST_DEVICE double rounded_square(double number) {
#ifdef __CUDA_ARCH__
    return __dmul_rn(number, number);
#else
    return number * number;
#endif
}

/* factor * hypot(), which overflows or underflows only if the result does. It has no branch, so
 * that its loops vectorise. */
HOST_DEVICE double modulus_times(double real, double imaginary, double factor) {
    const double size = fabs(real) + fabs(imaginary);
    const double scale = size > 0x1p500 ? 0x1p-600 : size < 0x1p-500 ? 0x1p600 : 1;
    const double unit = size > 0x1p500 ? 0x1p600 : size < 0x1p-500 ? 0x1p-600 : 1;
    const double root = sqrt(rounded_square(real * scale) + rounded_square(imaginary * scale));
    const double product = root * unit < INFINITY ? factor * (root * unit) : factor * root * unit;
    return fabs(real) == INFINITY || fabs(imaginary) == INFINITY ? INFINITY : product;
}

HOST_DEVICE double modulus(double real, double imaginary) {
    return modulus_times(real, imaginary, 1);
}
