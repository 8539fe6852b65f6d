/* Gives an expression its meaning for a job's elements, and refuses one that has none. */
#pragma once

#include "kernels/expr/elements.h"

/* What an expression is about: x is the first, and then the second has no array. */
struct subject {
    const uniqd_array *array;
    struct group whole;
};

struct meaning {
    struct operand truth;
    /* What a precompiled test could do instead. */
    enum { ANYTHING, X_IN_ARC, A_EQUALS_B } form;
    struct arc arc;
};

uniqd_status check_expression(struct code *code, const uniqd_predicate *predicate,
                              const struct subject subjects[2], struct meaning *out,
                              uniqd_error *err);
