/* Integer division, done on magnitudes. A known divisor becomes constants for multiplications,
 * whose code is the same for every divisor: negative ones, 1 and 0 too. */
#pragma once

#include "kernels/expr/value.h"

/* Whether an integer is negative, and its size at that width. */
struct ir_value sign_of(struct code *code, struct value value);
struct ir_value magnitude_of(struct code *code, struct value value, struct ir_value sign,
                             bool wide);
/* For two integers of one type; how is FLOOR_DIVIDE, MODULO, DIV or REM. */
struct value divide_integers(struct code *code, enum arithmetic how, struct value a,
                             struct value b);
/* Whether a value that has `modulo` set is one of the keys, of which there is one at most. */
struct ir_value modulo_equals(struct code *code, struct value value, struct keys wanted);
