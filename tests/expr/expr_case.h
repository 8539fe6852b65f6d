/* An expression, elements to run it on, and the expected flag for each. */
#pragma once

#include "tests/expr/tree.h"

enum { EXPR_LENGTH = 203, EXPR_FIELDS = 3, EXPR_STRIDE = 32, MAX_NODES = 512 };

struct expr_case {
    uniqd_job job;            /* a count, or a mismatch; it points into the case */
    bool is_hit[EXPR_LENGTH]; /* x passes, or a and b are not the same */

    char text[UNIQD_MAX_TEXT + 1];
    uniqd_scalar parameters[UNIQD_MAX_PARAMETERS];
    struct {
        uniqd_record record;
        uniqd_field fields[EXPR_FIELDS];
        _Alignas(8) char data[EXPR_LENGTH * EXPR_STRIDE];
    } sides[2];
    struct node nodes[MAX_NODES];
    unsigned node_count;
};
