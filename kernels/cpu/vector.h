/* Lane arithmetic that the compiler can do well by itself, on vectors of VECTOR_BYTES. */
#pragma once

#include <stdint.h>
#include <string.h>

/* Widths and kinds of predicate reach these functions as constants, so their switches fold away. */
#define INLINE static inline __attribute__((always_inline))

#define LANES_OF(type) type __attribute__((vector_size(VECTOR_BYTES)))

typedef LANES_OF(long long) vector;
typedef LANES_OF(float) floats;
typedef LANES_OF(double) doubles;

/* Arithmetic or a comparison on lanes of f32 or f64. */
#define FLOAT_LANES(x, op, y, width)                                                               \
    ((width) == 4 ? (vector)((floats)(x)op(floats)(y)) : (vector)((doubles)(x)op(doubles)(y)))

/* Returns formula(bits in a lane) for the lanes that are `width` bytes wide. */
#define RETURN_BY_WIDTH(width, formula)                                                            \
    switch (width) {                                                                               \
    case 1: return formula(8);                                                                     \
    case 2: return formula(16);                                                                    \
    case 4: return formula(32);                                                                    \
    default: return formula(64);                                                                   \
    }

#define SIGNED(bits, x) ((LANES_OF(int##bits##_t))(x))
#define UNSIGNED(bits, x) ((LANES_OF(uint##bits##_t))(x))

INLINE vector load(const char *from) {
    vector x;
    memcpy(&x, from, sizeof x);
#ifdef __x86_64__
    __asm__("" : "+v"(x)); /* or GCC loads it anew for each use, often across two lines */
#endif
    return x;
}

INLINE vector splat(uint64_t value, unsigned width){
#define SPLAT(bits) (vector)(UNSIGNED(bits, (vector){0}) + (uint##bits##_t)value)
    RETURN_BY_WIDTH(width, SPLAT)}

INLINE vector subtract(vector x, vector y, unsigned width){
#define SUBTRACT(bits) (vector)(UNSIGNED(bits, x) - UNSIGNED(bits, y))
    RETURN_BY_WIDTH(width, SUBTRACT)}

INLINE vector negated(vector x, unsigned width) {
    return width == 4 ? (vector)(-(floats)x) : (vector)(-(doubles)x);
}

/* Each of these gives all ones in the lanes where it holds. */

INLINE vector lanes_negative(vector x, unsigned width){
#define LANES_NEGATIVE(bits)                                                                       \
    (vector)((bits) == 8 ? SIGNED(bits, x) < 0 : SIGNED(bits, x) >> ((bits)-1))
    RETURN_BY_WIDTH(width, LANES_NEGATIVE)}

INLINE vector lanes_equal(vector x, vector y, unsigned width){
#define LANES_EQUAL(bits) (vector)(SIGNED(bits, x) == SIGNED(bits, y))
    RETURN_BY_WIDTH(width, LANES_EQUAL)}

INLINE vector lanes_greater(vector x, vector y, unsigned width) {
#define LANES_GREATER(bits) (vector)(SIGNED(bits, x) > SIGNED(bits, y))
    RETURN_BY_WIDTH(width, LANES_GREATER)
}
