/* What the language can do with a complex number. A real one's imaginary part is 0. */
#pragma once

#include "kernels/expr/compare.h"

struct complex_value {
    struct value real, imaginary;
};

struct complex_value as_complex(struct value real);

/* Each of these gives a truth. */
struct ir_value complex_truth(struct code *code, struct complex_value value);
/* As classify(). It is NaN or infinite if either part is, and finite if both are. */
struct ir_value complex_classify(struct code *code, enum opcode question,
                                 struct complex_value value);
/* comparison is UNIQD_EQ or UNIQD_NE. */
struct ir_value complex_compare(struct code *code, uniqd_comparison comparison,
                                struct complex_value a, struct complex_value b);
struct ir_value complex_is_close(struct code *code, struct complex_value a, struct complex_value b,
                                 const struct tolerance *tolerance);

/* The modulus, in the type of the parts, which are floats. */
struct value complex_absolute(struct code *code, struct complex_value value);
