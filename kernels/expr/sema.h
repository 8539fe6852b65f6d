/* Semantic analysis: type-checks an expression against a job's elements, and emits its code. */
#pragma once

#include "kernels/expr/elements.h"

/* What an expression is about: x is the first, and then the second has no array. */
struct expr_input {
    const uniqd_array *array;
    struct member_group whole;
};

struct condition {
    struct ir_value truth;
    struct validity validity; /* check_expression() leaves none, since unknown does not pass */
    /* What a precompiled predicate could do instead. */
    enum { ANYTHING, X_IN_INTERVAL, A_EQUALS_B } form;
    struct interval interval;
};

uniqd_status check_expression(struct code *code, const uniqd_predicate *predicate,
                              const struct expr_input inputs[2], struct condition *out,
                              uniqd_error *err);
