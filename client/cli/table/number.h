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

enum { LARGEST_POWER = 27 }; /* 5 to it fits in 63 bits */

/* From 10^-LARGEST_POWER up, each as significand * 2^exponent, rounded down to 64 bits. */
extern struct power_of_ten {
    uint64_t significand;
    int exponent;
} powers_of_ten[2 * LARGEST_POWER + 1];

/* The double nearest to digits * 10^exponent, by one multiplication as in Eisel and Lemire's
 * method. The product is short by less than 2, so it fails where that could change the rounding. */
static inline bool scale_by_product(uint64_t digits, int exponent, double *out) {
    if (abs(exponent) > LARGEST_POWER) return false;
    const struct power_of_ten power = powers_of_ten[exponent + LARGEST_POWER];
    const int shift = __builtin_clzll(digits | 1);
    const uint64_t product = (uint64_t)((__uint128_t)(digits << shift) * power.significand >> 65);
    const uint64_t scale_bits = (uint64_t)(DBL_MAX_EXP - 1 + 65 + power.exponent - shift)
                                << (DBL_MANT_DIG - 1);
    double scale;
    memcpy(&scale, &scale_bits, sizeof scale);
    const double rounded = (double)(int64_t)product;
    *out = rounded * scale;
    return rounded == (double)(int64_t)(product + (digits ? 2 : 0));
}
