/* Decimal numbers in cells, kept exact until a type is chosen for them. */
#pragma once

#include "client/cli/table/cell.h"

/* Its value is digits * 10^exponent. */
struct number {
    uint64_t digits;
    int exponent;
    bool negative;
    bool is_cut;       /* it has more significant digits than fit */
    bool has_fraction; /* or at least the mark for one */
    bool has_exponent;
    bool has_marks;    /* a decimal mark, or marks between thousands */
    bool is_ambiguous; /* 1.234 and 1,234 are numbers with either decimal mark */
    bool is_padded;    /* 007 */
};

/* The decimal mark is '.' or ',', and the other one may stand between thousands. */
bool number_parse(struct cell cell, char decimal, struct number *out);

/* The nearest double, given what number_parse() was given. */
double number_real(const struct number *number, struct cell cell, char decimal);

/* False unless it is a whole number below 2^64. */
bool number_magnitude(const struct number *number, uint64_t *out);

/* Whether it would be a number without its currency, percent sign or unusual marks: $1 200. */
bool number_is_decorated(struct cell cell);

static inline char other_mark(char decimal) { return decimal == '.' ? ',' : '.'; }
