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

struct ir_value group_truth(struct code *code, struct member_group group) {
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

struct ir_value groups_same(struct code *code, struct member_group a, struct member_group b,
                            uniqd_equality equality, const struct tolerance *tolerance) {
    struct joined all = {.opcode = OP_AND};
    for (unsigned count; a.count; skip(&a, count), skip(&b, count)) {
        count = tolerance ? 0 : plain_members(a, b, equality);
        if (count) {
            join_same_bytes(code, &all, a, b, plain_bytes(a, count));
            continue;
        }
        count = 1;
        const struct complex_value left = member_parts(code, a.side, *a.members);
        const struct complex_value right = member_parts(code, b.side, *b.members);
        join(code, &all,
             type_is_complex(a.members->type) || type_is_complex(b.members->type)
                 ? complex_same(code, left, right, equality, tolerance)
                 : values_same(code, left.real, right.real, equality, tolerance));
    }
    return all.truth;
}
