/* Decimal numbers in cells, kept exact until a type is chosen for them. */
#pragma once

#include <float.h>
#include <stdlib.h>

#include "client/files/util/cell.h"
#include "proto/util/base.h"

/* Its value is digits * 10^exponent. */
struct parsed_number {
    uint64_t digits;
    int exponent;
    bool negative : 1;
    bool is_cut : 1;       /* it has more significant digits than fit */
    bool has_fraction : 1; /* or at least the mark for one */
    bool has_exponent : 1;
    bool has_marks : 1;    /* a decimal mark, or marks between thousands */
    bool is_ambiguous : 1; /* 1.234 and 1,234 are numbers with either decimal mark */
    bool is_code : 1;      /* 007, or an integer with a plus */
};

enum { GROUP_DIGITS = 3 };

/* Programs print a double with up to 17 digits, but seldom with so few of them after the mark. */
#define MOST_PRINTED_DIGITS UINT64_C(100000000000000000)
enum { FEW_DECIMALS = 3 };

/* The decimal mark is '.' or ',', and the other one may stand between thousands. */
bool number_parse(struct cell cell, char decimal, struct parsed_number *out);

/* The nearest double, given what number_parse() was given. */
double number_real(const struct parsed_number *number, struct cell cell, char decimal);

/* False unless it is a whole number below 2^64. */
bool number_magnitude(const struct parsed_number *number, uint64_t *out);

static inline char other_mark(char decimal) { return decimal == '.' ? ',' : '.'; }

#define POWERS(s)                                                                                  \
    1e0##s, 1e1##s, 1e2##s, 1e3##s, 1e4##s, 1e5##s, 1e6##s, 1e7##s, 1e8##s, 1e9##s, 1e10##s,       \
        1e11##s, 1e12##s, 1e13##s, 1e14##s, 1e15##s, 1e16##s, 1e17##s, 1e18##s, 1e19##s, 1e20##s,  \
        1e21##s, 1e22##s

/* Clinger's fast path: with exact digits and an exact power of ten, one operation rounds right. */
static inline bool scale_exactly(uint64_t digits, int exponent, double *out) {
    static const double powers[] = {POWERS()};
    const size_t power = (size_t)abs(exponent);
    if (digits >> DBL_MANT_DIG == 0 && power < COUNT_OF(powers)) {
        const double exact = (double)(int64_t)digits;
        *out = exponent < 0 ? exact / powers[power] : exact * powers[power];
        return true;
    }
#if LDBL_MANT_DIG == 64
    /* Rounding twice can go wrong only if the first lands halfway between two doubles. */
    static const long double wide_powers[] = {POWERS(L), 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};
    if (power < COUNT_OF(wide_powers)) {
        const long double wide = exponent < 0 ? (long double)digits / wide_powers[power]
                                              : (long double)digits * wide_powers[power];
        uint64_t significand;
        memcpy(&significand, &wide, sizeof significand);
        *out = (double)wide;
        return (significand & 0x7ff) != 0x400;
    }
#endif
    return false;
}
