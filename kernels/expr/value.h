/* Typed values, and what the language can do with them: each function emits the code for its own.
 *
 * Nothing here can fail. The checker refuses what makes no sense before it calls.
 */
#pragma once

#include "kernels/expr/code.h"
#include "kernels/expr/operators.h"
#include "kernels/expr/range.h"

struct value {
    /* I64 or U64 for every integer, truths too. A narrower float is held as an f32. */
    uniqd_type type;
    struct ir_value bits;
    bool is_literal; /* known, and still free to take another operand's type */

    /* An integer's bounds. If they fit an i32 or a u32, so do its bits. Those of a known value are
     * only its width class, so that its size has no finer effect on the code. */
    struct keys bounds;
    bool is_signed; /* it stems from a signed element or cast */
    /* BOOL for a truth, and U8, U16 or U32 for what NumPy would keep in that type: ~ inverts only
     * those bits. Else UNIQD_NO_TYPE. */
    uniqd_type narrow;

    /* Set in the result of dividend % divisor, if the divisor is known. */
    struct {
        uniqd_type held_as;
        struct ir_value dividend;
        key divisor;
    } modulo;
};

bool is_float(struct value value);
bool is_truth(struct value value);
/* The type that its bits have: one of 32 or 64 bits. */
uniqd_type held_as(struct value value);
bool is_wide(struct value value);
bool needs_wide(struct keys bounds);
struct keys hull(struct keys a, struct keys b);
/* The bounds that an integer of the type has once it has wrapped. */
struct keys wrapped(uniqd_type type, struct keys bounds);

/* The bits are wide if the bounds need it. */
struct value integer_value(uniqd_type type, struct keys bounds, struct ir_value bits);
struct value float_value(bool wide, struct ir_value bits);
struct value truth_value(struct ir_value bits);
struct value literal_value(uniqd_scalar scalar);
/* From the bits of an element of that type, with zeros above them. */
struct value stored_value(struct code *code, uniqd_type type, struct ir_value bits);

key known_integer(struct value value);
long double known_number(struct value value);

/* An integer's low 32 bits, or all 64. */
struct ir_value integer_bits(struct code *code, struct value value, bool wide);
/* Any number, rounded to f32 or f64. */
struct ir_value float_bits(struct code *code, struct value value, bool wide);
struct ir_value known_f64(double number);
/* Whether it is non-zero. */
struct ir_value truth_of(struct code *code, struct value value);

struct value cast(struct code *code, struct value value, uniqd_type type);
