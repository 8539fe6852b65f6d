/* The operators of two operands, as the parser and those who read its terms name them. */
#pragma once

#include <uniqd/types.h>

enum arithmetic {
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    FLOOR_DIVIDE,
    MODULO,
    DIV,
    REM,
    MINIMUM,
    MAXIMUM,
    BIT_AND, /* these and the rest are for integers */
    BIT_OR,
    BIT_XOR,
    SHIFT_LEFT,
    SHIFT_RIGHT,
};

static inline bool is_bitwise(enum arithmetic how) {
    return how == BIT_AND || how == BIT_OR || how == BIT_XOR;
}

static inline bool is_ordering(uniqd_comparison comparison) {
    return comparison != UNIQD_EQ && comparison != UNIQD_NE;
}

/* What says of b and a what the comparison says of a and b. */
static inline uniqd_comparison mirrored(uniqd_comparison comparison) {
    static const uniqd_comparison mirrors[] = {
        [UNIQD_EQ] = UNIQD_EQ, [UNIQD_NE] = UNIQD_NE, [UNIQD_LT] = UNIQD_GT,
        [UNIQD_LE] = UNIQD_GE, [UNIQD_GT] = UNIQD_LT, [UNIQD_GE] = UNIQD_LE};
    return mirrors[comparison];
}
