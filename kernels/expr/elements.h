/* Reads the members of elements, and tests many of them at once. */
#pragma once

#include "kernels/expr/value.h"
#include "proto/model/array.h"

/* Consecutive members of an element: all of it, a field, or one number. */
struct group {
    enum side side;
    const struct member *members;
    unsigned count;
};

struct value member_value(struct code *code, enum side side, struct member member);

/* Whether any member is non-zero. */
struct operand group_truth(struct code *code, struct group group);

/* For groups of one size. tolerance may be NULL. */
struct operand groups_same(struct code *code, struct group a, struct group b,
                           uniqd_equality equality, const struct tolerance *tolerance);

/* How many members at the start lie side by side in both groups, and are the same just when their
 * bits are. */
unsigned plain_members(struct group a, struct group b, uniqd_equality equality);
/* The bytes from the first of such members to the end of the last. */
unsigned plain_bytes(struct group group, unsigned count);
