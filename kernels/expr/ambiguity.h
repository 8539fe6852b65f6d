/* Refuses what NumPy, C and Python would read differently, and says what to write. */
#pragma once

#include "kernels/expr/parse.h"
#include "kernels/expr/value.h"

/* How an operand was written, where that matters to the operator that takes it. */
struct syntax {
    const struct term *bitwise;   /* its last operator, if that is an unbracketed &, | or ^ */
    bool joins_truth;             /* an operand of such an operator in it is a truth */
    const struct term *selecting; /* an `and` or `or` of numbers, of which Python gives one */
};

/* For an operand of a comparison or of `not`; is_between if it has a comparison on each side. */
void check_compared(struct text *text, struct syntax operand, bool is_between);
/* For an operand that is used as a number. */
void check_numeric(struct text *text, struct syntax operand);
/* For a link that is not the first of its chain. */
void check_link(struct text *text, const struct term *link, uniqd_comparison previous,
                bool compares_truth);
/* For arithmetic on two integers. */
void check_integers(struct text *text, const struct term *term, struct value a, struct value b);
