/* A truth about elements, and the simpler form that it may have. */
#pragma once

#include "kernels/expr/range.h"
#include "kernels/expr/validity.h"

struct condition {
    struct ir_value truth;
    struct validity validity; /* check_expression() leaves none, since unknown does not pass */
    /* What a precompiled predicate could do instead. */
    enum { ANYTHING, X_IN_INTERVAL, A_EQUALS_B } form;
    struct interval interval;
};
