/* A number of any type as a complex one, and its modulus. */
#pragma once

#include "tests/differential/dtypes.h"
#include "tests/differential/reference.h"

struct typed_bits {
    uniqd_type type;
    uint64_t bits;
};

static inline long double value_of(struct typed_bits number) {
    return reference_value(number.type, number.bits);
}

/* A real number's imaginary part is a zero of its own type. */
struct number_parts {
    struct typed_bits real, imaginary;
};

static inline struct number_parts parts_of(const void *element, struct member number) {
    const struct member real = real_part(number);
    const bool is_complex = real.type != number.type;
    return (struct number_parts){
        {real.type, member_get(element, real)},
        {real.type, is_complex ? member_get(element, imaginary_part(number)) : 0}};
}

/* It is value * unit. The unit is 1 unless that would overflow an f64. */
struct modulus {
    double value, unit;
};

/* Each square, their sum and its root are rounded as in f64, but with any exponent. */
struct modulus reference_modulus(double real, double imaginary);
