/* Typed values, and what the language can do with them: each function emits the code for its own.
 *
 * Nothing here can fail. meaning.c refuses what makes no sense before it calls.
 */
#pragma once

#include "kernels/expr/code.h"
#include "kernels/expr/operators.h"
#include "kernels/expr/range.h"

struct value {
    /* I64 or U64 for every integer, truths too. An f16 or bf16 is held as an f32. */
    uniqd_type type;
    struct operand bits;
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
        struct operand dividend;
        key divisor;
    } modulo;
};

/* value.c */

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
struct value integer_value(uniqd_type type, struct keys bounds, struct operand bits);
struct value float_value(bool wide, struct operand bits);
struct value truth_value(struct operand bits);
struct value literal_value(uniqd_scalar scalar);
/* From the bits of an element of that type, with zeros above them. */
struct value stored_value(struct code *code, uniqd_type type, struct operand bits);

key known_integer(struct value value);
long double known_number(struct value value);

/* An integer's low 32 bits, or all 64. */
struct operand integer_bits(struct code *code, struct value value, bool wide);
/* Any number, rounded to f32 or f64. */
struct operand float_bits(struct code *code, struct value value, bool wide);
struct operand known_f64(double number);
/* Whether it is non-zero. */
struct operand truth_of(struct code *code, struct value value);

struct value cast(struct code *code, struct value value, uniqd_type type);

/* arithmetic.c */

/* Whether two integer literals give a result that neither i64 nor u64 holds. */
bool literals_overflow(enum arithmetic how, struct value a, struct value b);
struct value calculate(struct code *code, enum arithmetic how, struct value a, struct value b);
struct value negate(struct code *code, struct value value);
struct value absolute(struct code *code, struct value value);
/* For an integer that is no truth. */
struct value invert(struct code *code, struct value value);
struct value round_down(struct code *code, struct value value);

/* divide.c */

/* Whether an integer is negative, and its size at that width. */
struct operand sign_of(struct code *code, struct value value);
struct operand magnitude_of(struct code *code, struct value value, struct operand sign, bool wide);
/* For two integers of one type; how is FLOOR_DIVIDE, MODULO, DIV or REM. */
struct value divide_integers(struct code *code, enum arithmetic how, struct value a,
                             struct value b);
/* Whether a value that has `modulo` set is one of the keys, of which there is one at most. */
struct operand modulo_equals(struct code *code, struct value value, struct keys wanted);

/* compare.c; each gives a truth */

struct operand compare(struct code *code, uniqd_comparison comparison, struct value a,
                       struct value b);
/* question is OP_IS_NAN, OP_IS_INF or OP_IS_FINITE. */
struct operand classify(struct code *code, enum opcode question, struct value value);
struct operand both_nan(struct code *code, struct value a, struct value b);

/* As f32 and as f64. */
struct tolerance {
    struct operand rtol[2], atol[2];
};
struct tolerance tolerance_of(struct code *code, double rtol, double atol);
struct operand is_close(struct code *code, struct value a, struct value b,
                        const struct tolerance *tolerance);
