/* Comparisons by exact value, and within a tolerance. Each function gives a truth. */
#pragma once

#include "kernels/expr/value.h"

struct ir_value compare(struct code *code, uniqd_comparison comparison, struct value a,
                        struct value b);
/* question is OP_IS_NAN, OP_IS_INF or OP_IS_FINITE. */
struct ir_value classify(struct code *code, enum opcode question, struct value value);
struct ir_value both_nan(struct code *code, struct value a, struct value b);

/* As f32 and as f64. */
struct tolerance {
    struct ir_value rtol[2], atol[2];
};
struct tolerance tolerance_of(struct code *code, double rtol, double atol);
struct ir_value is_close(struct code *code, struct value a, struct value b,
                         const struct tolerance *tolerance);
