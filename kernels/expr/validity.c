#include "kernels/expr/validity.h"

struct validity member_validity(enum side side, const struct member *member) {
    if (!member_is_nullable(*member)) return (struct validity){0};
    return (struct validity){AS_MEMBER, side, .member = member};
}

static struct validity computed(struct ir_value present) {
    return (struct validity){AS_COMPUTED, .present = present};
}

bool validity_is_same(struct validity a, struct validity b) {
    return a.kind == b.kind && a.member == b.member && a.present.index == b.present.index;
}

struct ir_value is_missing(struct code *code, struct validity validity) {
    if (validity.kind != AS_MEMBER) return EMIT(code, OP_NOT, false, is_present(code, validity));
    const struct member member = *validity.member;
    if (member.flag)
        return EMIT(code, OP_NONZERO, false,
                    code_load(code, validity.side, flag_of(member).offset, 1));
    return EMIT(code, OP_EQUAL, true, code_load(code, validity.side, member.offset, 8),
                known(NAT_BITS));
}

struct ir_value is_present(struct code *code, struct validity validity) {
    if (validity.kind == AS_MEMBER) return EMIT(code, OP_NOT, false, is_missing(code, validity));
    return validity.kind == AS_COMPUTED ? validity.present : known(1);
}

struct validity validity_of_both(struct code *code, struct validity a, struct validity b) {
    if (!a.kind || !b.kind || validity_is_same(a, b)) return a.kind ? a : b;
    const struct ir_value first = is_present(code, a);
    return computed(EMIT(code, OP_AND, false, first, is_present(code, b)));
}

/* Whether this operand settles the result, whatever the other is. */
static struct ir_value decides(struct code *code, enum opcode opcode, struct ternary operand) {
    if (opcode == OP_AND) operand.truth = EMIT(code, OP_NOT, false, operand.truth);
    return is_true(code, operand);
}

struct ternary ternary_join(struct code *code, enum opcode opcode, struct ternary a,
                            struct ternary b) {
    const struct ir_value truth = EMIT(code, opcode, false, a.truth, b.truth);
    if (validity_is_same(a.validity, b.validity)) return (struct ternary){truth, a.validity};
    struct ir_value present = is_present(code, validity_of_both(code, a.validity, b.validity));
    if (b.validity.kind) present = EMIT(code, OP_OR, false, present, decides(code, opcode, a));
    if (a.validity.kind) present = EMIT(code, OP_OR, false, present, decides(code, opcode, b));
    return (struct ternary){truth, computed(present)};
}

struct ir_value is_true(struct code *code, struct ternary ternary) {
    if (!ternary.validity.kind) return ternary.truth;
    return EMIT(code, OP_AND, false, ternary.truth, is_present(code, ternary.validity));
}
