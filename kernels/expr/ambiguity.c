#include "kernels/expr/ambiguity.h"

#include "kernels/expr/arithmetic.h"

void check_compared(struct text *text, struct syntax operand, bool is_between) {
    if (!operand.bitwise || (!is_between && !operand.joins_truth)) return;
    const char *symbol = operand.bitwise->token.place;
    text_fail(text, symbol,
              "%c binds tighter than a comparison or not; bracket each test, as in "
              "(x > 1) %c (x < 5), or the operands, as in (x %c y) > 1",
              *symbol, *symbol, *symbol);
}

void check_numeric(struct text *text, struct syntax operand) {
    if (operand.selecting)
        text_fail(text, operand.selecting->token.place,
                  "Python would give one of these numbers, and C 1 or 0; write && or || for 1 or "
                  "0, or x in (1, 2) to test for several values");
}

void check_link(struct text *text, const struct term *link, uniqd_comparison previous,
                bool compares_truth) {
    const uniqd_comparison comparison = link->detail;
    if (is_ordering(previous) && is_ordering(comparison)) return;
    if (previous == UNIQD_EQ && comparison == UNIQD_EQ && !compares_truth) return;
    text_fail(text, link->token.place,
              "C and Python would read this chain differently; bracket the tests, as in "
              "(a < 0) == (b < 0), or join them, as in a < b and b == c");
}

static bool is_negative_literal(struct value value) {
    return value.is_literal && known_integer(value) < 0;
}

/* With the other operators, a negative literal gives the right result modulo 2^64. */
static bool needs_sign(enum arithmetic how) {
    return (how >= FLOOR_DIVIDE && how <= MAXIMUM) || how == SHIFT_RIGHT;
}

static bool mixes_signs(enum arithmetic how, struct value a, struct value b) {
    return a.type == UNIQD_U64 && (b.is_signed || (needs_sign(how) && is_negative_literal(b)));
}

void check_integers(struct text *text, const struct term *term, struct value a, struct value b) {
    const enum arithmetic how = term->detail;
    const char *place = term->token.place;
    if (how == DIVIDE)
        text_fail(text, place,
                  "C and Python would read / between integers differently; write a // b to round "
                  "down, div(a, b) to truncate as C does, or f64(a) / b");
    else if (how == ADD && is_truth(a) && is_truth(b))
        text_fail(text, place,
                  "NumPy would read + between two truths as or, and C as a sum; write a | b, or "
                  "i32(a) + b to count");
    else if (mixes_signs(how, a, b) || mixes_signs(how, b, a))
        text_fail(text, place,
                  "this mixes u64 with a signed integer; cast one with u64() or i64()");
    else if (literals_overflow(how, a, b))
        text_fail(text, place,
                  "this result needs more than 64 bits; write a float such as 1e20, or u64(a) to "
                  "wrap; the largest u64 is 0xffffffffffffffff");
}
