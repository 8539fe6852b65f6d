/* Reads the members of elements, and compares many of them at once. */
#pragma once

#include "kernels/expr/complex_value.h"
#include "kernels/expr/validity.h"

/* Consecutive members of an element: all of it, a field, or one number. */
struct member_group {
    enum side side;
    const struct member *members;
    unsigned count;
};

/* What an expression is about: x is the first, and then the second has no array. */
struct expr_input {
    const uniqd_array *array;
    struct member_group whole;
};

/* The first is for a member that is not complex, and the second for any. */
struct value member_value(struct code *code, enum side side, struct member member);
struct complex_value member_parts(struct code *code, enum side side, struct member member);

bool group_is_nullable(struct member_group group);

/* As classify(), of any member. A missing value is a NaN here. */
struct ir_value classify_member(struct code *code, enum opcode question, enum side side,
                                const struct member *member);
/* Corrects the answer to such a question for where the value is missing. */
struct ir_value missing_as_nan(struct code *code, enum opcode question, struct ternary answer);

/* Whether any member is non-zero. */
struct ternary group_truth(struct code *code, struct member_group group);

/* An expression's ==, for groups of one size. */
struct ternary groups_equal(struct code *code, struct member_group a, struct member_group b);

/* For groups of one size. Missing values are the same just where NaNs are. tolerance may be NULL.
 */
struct ir_value groups_same(struct code *code, struct member_group a, struct member_group b,
                            uniqd_equality equality, const struct tolerance *tolerance);

/* How many members at the start lie side by side in both groups, and are the same just when their
 * bits are. */
unsigned plain_members(struct member_group a, struct member_group b, uniqd_equality equality);
/* The bytes from the first of such members to the end of the last. */
unsigned plain_bytes(struct member_group group, unsigned count);
