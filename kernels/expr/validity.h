/* Whether a value is present, and the three-valued logic of SQL that follows from it. */
#pragma once

#include "kernels/expr/code.h"
#include "proto/model/array.h"

/* Starts as zeros, for what is never missing. A member's is read only once it is needed, so any
 * number of tests of one member cost one read. */
struct validity {
    enum { ALWAYS_PRESENT, AS_MEMBER, AS_COMPUTED } kind;
    enum side side;
    const struct member *member;
    struct ir_value present;
};

struct validity member_validity(enum side side, const struct member *member);
bool validity_is_same(struct validity a, struct validity b);
/* Of a value that needs both. */
struct validity validity_of_both(struct code *code, struct validity a, struct validity b);

struct ir_value is_present(struct code *code, struct validity validity);
struct ir_value is_missing(struct code *code, struct validity validity);

/* A truth that may be unknown, and then its bit means nothing. */
struct ternary {
    struct ir_value truth;
    struct validity validity;
};

/* opcode is OP_AND or OP_OR. */
struct ternary ternary_join(struct code *code, enum opcode opcode, struct ternary a,
                            struct ternary b);
/* Unknown is false. */
struct ir_value is_true(struct code *code, struct ternary ternary);
