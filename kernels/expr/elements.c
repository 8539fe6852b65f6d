#include "kernels/expr/elements.h"

#include "proto/model/names.h"

struct value member_value(struct code *code, enum side side, struct member member) {
    const unsigned bytes = (unsigned)type_size(member.type);
    return stored_value(code, member.type, code_load(code, side, member.offset, bytes));
}

struct complex_value member_parts(struct code *code, enum side side, struct member member) {
    struct complex_value value = as_complex(member_value(code, side, real_part(member)));
    if (type_is_complex(member.type))
        value.imaginary = member_value(code, side, imaginary_part(member));
    return value;
}

bool group_is_nullable(struct member_group group) {
    for (unsigned i = 0; i < group.count; i++)
        if (member_is_nullable(group.members[i])) return true;
    return false;
}

struct ir_value missing_as_nan(struct code *code, enum opcode question, struct ternary answer) {
    if (question != OP_IS_NAN || !answer.validity.kind) return is_true(code, answer);
    return EMIT(code, OP_OR, false, answer.truth, is_missing(code, answer.validity));
}

struct ir_value classify_member(struct code *code, enum opcode question, enum side side,
                                const struct member *member) {
    const struct complex_value value = member_parts(code, side, *member);
    const struct ir_value truth = type_is_complex(member->type)
                                      ? complex_classify(code, question, value)
                                      : classify(code, question, value.real);
    return missing_as_nan(code, question, (struct ternary){truth, member_validity(side, member)});
}

unsigned plain_bytes(struct member_group group, unsigned count) {
    const struct member last = group.members[count - 1];
    return last.offset + (unsigned)type_size(last.type) - group.members[0].offset;
}

static bool adjoins(struct member_group group, unsigned index) {
    return !index ||
           group.members[0].offset + plain_bytes(group, index) == group.members[index].offset;
}

unsigned plain_members(struct member_group a, struct member_group b, uniqd_equality equality) {
    unsigned count = 0;
    for (; count < a.count; count++) {
        const enum type_kind kind = type_kind(a.members[count].type);
        const bool by_bits =
            equality == UNIQD_BITWISE || kind == KIND_SIGNED || kind == KIND_UNSIGNED;
        if (!by_bits || a.members[count].type != b.members[count].type) break;
        if (!adjoins(a, count) || !adjoins(b, count)) break;
    }
    return count;
}

static void skip(struct member_group *group, unsigned count) {
    group->members += count;
    group->count -= count;
}

/* The widest load that is aligned within the element, and ends in time. */
static unsigned load_width(unsigned offset, unsigned bytes_left) {
    unsigned width = 8;
    while (width > bytes_left || offset % width) width /= 2;
    return width;
}

/* Truths joined with OP_AND or OP_OR. */
struct joined {
    enum opcode opcode;
    bool started;
    struct ir_value truth;
};

static void join(struct code *code, struct joined *all, struct ir_value truth) {
    all->truth = all->started ? EMIT(code, all->opcode, false, all->truth, truth) : truth;
    all->started = true;
}

static struct ir_value member_truth(struct code *code, enum side side, struct member member) {
    return type_is_complex(member.type) ? complex_truth(code, member_parts(code, side, member))
                                        : truth_of(code, member_value(code, side, member));
}

/* Of the values alone. */
static struct ir_value any_nonzero(struct code *code, struct member_group group) {
    struct joined any = {.opcode = OP_OR};
    for (unsigned count; group.count; skip(&group, count)) {
        count = plain_members(group, group, UNIQD_NANS_UNEQUAL);
        if (count < 2) {
            count = 1;
            join(code, &any, member_truth(code, group.side, *group.members));
            continue;
        }
        const unsigned start = group.members->offset, end = start + plain_bytes(group, count);
        for (unsigned at = start, width; at < end; at += width) {
            width = load_width(at, end - at);
            const struct ir_value bits = code_load(code, group.side, at, width);
            join(code, &any, EMIT(code, OP_NONZERO, width == 8, bits));
        }
    }
    return any.truth;
}

static struct member_group member_at(struct member_group group, unsigned index) {
    return (struct member_group){group.side, group.members + index, 1};
}

struct ternary group_truth(struct code *code, struct member_group group) {
    if (!group_is_nullable(group)) return (struct ternary){.truth = any_nonzero(code, group)};
    struct ternary any = {0};
    for (unsigned i = 0; i < group.count; i++) {
        const struct ternary one = {any_nonzero(code, member_at(group, i)),
                                    member_validity(group.side, group.members + i)};
        any = i ? ternary_join(code, OP_OR, any, one) : one;
    }
    return any;
}

static void join_same_bytes(struct code *code, struct joined *all, struct member_group a,
                            struct member_group b, unsigned bytes) {
    for (unsigned done = 0, width; done < bytes; done += width) {
        width = load_width(a.members->offset + done, bytes - done);
        const struct ir_value left = code_load(code, a.side, a.members->offset + done, width);
        const struct ir_value right = code_load(code, b.side, b.members->offset + done, width);
        join(code, all, EMIT(code, OP_EQUAL, width == 8, left, right));
    }
}

static struct ir_value values_same(struct code *code, struct value a, struct value b,
                                   uniqd_equality equality, const struct tolerance *tolerance) {
    const struct ir_value same =
        tolerance ? is_close(code, a, b, tolerance) : compare(code, UNIQD_EQ, a, b);
    if (equality != UNIQD_NANS_EQUAL || !is_float(a) || !is_float(b)) return same;
    return EMIT(code, OP_OR, false, same, both_nan(code, a, b));
}

static struct ir_value complex_same(struct code *code, struct complex_value a,
                                    struct complex_value b, uniqd_equality equality,
                                    const struct tolerance *tolerance) {
    const struct ir_value same =
        tolerance ? complex_is_close(code, a, b, tolerance) : complex_compare(code, UNIQD_EQ, a, b);
    if (equality != UNIQD_NANS_EQUAL) return same;
    const struct ir_value a_is_nan = complex_classify(code, OP_IS_NAN, a);
    return EMIT(code, OP_OR, false, same,
                EMIT(code, OP_AND, false, a_is_nan, complex_classify(code, OP_IS_NAN, b)));
}

/* Text has none, and a time none that is relative, since its zero is arbitrary. */
static const struct tolerance *tolerance_for(struct member a, struct member b,
                                             const struct tolerance *given,
                                             struct tolerance *absolute) {
    if (!given || a.type == UNIQD_TEXT) return NULL;
    if (a.type != UNIQD_TIME && b.type != UNIQD_TIME) return given;
    *absolute = *given;
    absolute->rtol[0] = absolute->rtol[1] = known(0);
    return absolute;
}

/* Of the values alone. */
static struct ir_value all_same(struct code *code, struct member_group a, struct member_group b,
                                uniqd_equality equality, const struct tolerance *given) {
    struct joined all = {.opcode = OP_AND};
    for (unsigned count; a.count; skip(&a, count), skip(&b, count)) {
        count = given ? 0 : plain_members(a, b, equality);
        if (count) {
            join_same_bytes(code, &all, a, b, plain_bytes(a, count));
            continue;
        }
        count = 1;
        struct tolerance absolute;
        const struct tolerance *tolerance = tolerance_for(*a.members, *b.members, given, &absolute);
        const struct complex_value left = member_parts(code, a.side, *a.members);
        const struct complex_value right = member_parts(code, b.side, *b.members);
        join(code, &all,
             type_is_complex(a.members->type) || type_is_complex(b.members->type)
                 ? complex_same(code, left, right, equality, tolerance)
                 : values_same(code, left.real, right.real, equality, tolerance));
    }
    return all.truth;
}

struct ternary groups_equal(struct code *code, struct member_group a, struct member_group b) {
    if (!group_is_nullable(a) && !group_is_nullable(b))
        return (struct ternary){.truth = all_same(code, a, b, UNIQD_NANS_UNEQUAL, NULL)};
    struct ternary all = {0};
    for (unsigned i = 0; i < a.count; i++) {
        struct ternary one = {
            .truth = all_same(code, member_at(a, i), member_at(b, i), UNIQD_NANS_UNEQUAL, NULL)};
        one.validity = validity_of_both(code, member_validity(a.side, a.members + i),
                                        member_validity(b.side, b.members + i));
        all = i ? ternary_join(code, OP_AND, all, one) : one;
    }
    return all;
}

/* Two missing values have the same value too, so only the flags are left to compare. */
struct ir_value groups_same(struct code *code, struct member_group a, struct member_group b,
                            uniqd_equality equality, const struct tolerance *tolerance) {
    const bool nans_equal = equality == UNIQD_NANS_EQUAL || equality == UNIQD_BITWISE;
    struct joined all = {OP_AND, true, all_same(code, a, b, equality, tolerance)};
    for (unsigned i = 0; i < a.count; i++) {
        const struct validity left = member_validity(a.side, a.members + i);
        const struct validity right = member_validity(b.side, b.members + i);
        if (nans_equal && left.kind && right.kind) {
            const struct ir_value first = is_missing(code, left);
            join(code, &all, EMIT(code, OP_EQUAL, false, first, is_missing(code, right)));
        } else if (left.kind || right.kind) {
            join(code, &all, is_present(code, validity_of_both(code, left, right)));
        }
    }
    return all.truth;
}
