/* Arithmetic, in 32 bits wherever the bounds show that 64 would give the same. */
#pragma once

#include "kernels/expr/value.h"

/* Whether two integer literals give a result that neither i64 nor u64 holds. */
bool literals_overflow(enum arithmetic how, struct value a, struct value b);
struct value calculate(struct code *code, enum arithmetic how, struct value a, struct value b);
struct value negate(struct code *code, struct value value);
struct value absolute(struct code *code, struct value value);
/* For an integer that is no truth. */
struct value invert(struct code *code, struct value value);
struct value round_down(struct code *code, struct value value);
