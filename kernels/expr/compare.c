#include "kernels/expr/compare.h"

#include <math.h>

#include "kernels/expr/divide.h"
#include "proto/model/names.h"
#include "proto/util/base.h"

/* From here on the comparison is not UNIQD_NE. */
static struct ir_value compare_as(struct code *code, uniqd_type type, uniqd_comparison comparison,
                                  struct ir_value a, struct ir_value b) {
    static const enum opcode opcodes[][UNIQD_LE + 1] = {
        [KIND_SIGNED] = {[UNIQD_EQ] = OP_EQUAL, [UNIQD_LT] = OP_LESS_S, OP_AT_MOST_S},
        [KIND_UNSIGNED] = {[UNIQD_EQ] = OP_EQUAL, [UNIQD_LT] = OP_LESS_U, OP_AT_MOST_U},
        [KIND_FLOAT] = {[UNIQD_EQ] = OP_EQUAL_F, [UNIQD_LT] = OP_LESS_F, OP_AT_MOST_F}};
    if (comparison > UNIQD_LE) return compare_as(code, type, mirrored(comparison), b, a);
    return EMIT(code, opcodes[type_kind(type)][comparison], type_size(type) == 8, a, b);
}

static bool wants_less(uniqd_comparison comparison) {
    return comparison == UNIQD_LT || comparison == UNIQD_LE;
}

/* The key to compare with in place of a number that these keys equal. */
static key threshold(uniqd_comparison comparison, struct keys equal) {
    return comparison == UNIQD_LE || comparison == UNIQD_GT ? equal.high : equal.low;
}

static struct ir_value float_with_literal(struct code *code, uniqd_comparison comparison,
                                          struct value value, long double literal) {
    const struct keys numbers = numbers_of(value.type);
    key bound = numbers.high + 1; /* a NaN, which nothing passes */
    if (!isnan(literal)) {
        const struct keys equal = keys_equal_to(value.type, literal);
        if (comparison != UNIQD_EQ || equal.low <= equal.high) bound = threshold(comparison, equal);
    }
    struct value constant = stored_value(code, value.type, known(bits_of_key(value.type, bound)));
    /* Past the last number of a type with no infinity. */
    if (comparison != UNIQD_EQ && !isnan(literal) && (bound < numbers.low || bound > numbers.high))
        constant.bits = EMIT(code, OP_FROM_F64, false, known_f64(bound < 0 ? -INFINITY : INFINITY));
    return compare_as(code, held_as(value), comparison, value.bits, constant.bits);
}

static struct ir_value integer_with_literal(struct code *code, uniqd_comparison comparison,
                                            struct value value, long double literal) {
    if (isnan(literal)) return known(0);
    const uniqd_type type = held_as(value);
    const struct keys all = numbers_of(type), equal = keys_equal_to(type, literal);
    if (comparison == UNIQD_EQ && value.modulo.held_as) return modulo_equals(code, value, equal);
    if (comparison == UNIQD_EQ && equal.low > equal.high) return known(0);
    const key limit = threshold(comparison, equal);
    if (limit < all.low || limit > all.high)
        return known(comparison != UNIQD_EQ && wants_less(comparison) == (limit > all.high));
    return compare_as(code, type, comparison, value.bits, known(bits_of_key(type, limit)));
}

static struct ir_value compare_integers(struct code *code, uniqd_comparison comparison,
                                        struct value a, struct value b) {
    const struct keys both = hull(a.bounds, b.bounds);
    const bool mixed = both.low < 0 && both.high > INT64_MAX;
    if (mixed && b.bounds.low < 0) return compare_integers(code, mirrored(comparison), b, a);

    const struct value common = {.type = both.high > INT64_MAX ? UNIQD_U64 : UNIQD_I64,
                                 .bounds = both};
    const struct ir_value left = integer_bits(code, a, is_wide(common));
    const struct ir_value right = integer_bits(code, b, is_wide(common));
    const struct ir_value holds = compare_as(code, held_as(common), comparison, left, right);
    if (!mixed) return holds;
    const struct ir_value negative = sign_of(code, a);
    if (wants_less(comparison)) return EMIT(code, OP_OR, false, holds, negative);
    return EMIT(code, OP_AND, false, holds, EMIT(code, OP_NOT, false, negative));
}

/* An integer as the sum of two f64, each exact, as are their differences from another's. */
struct halves {
    struct ir_value high, low;
};

static struct halves halves_of(struct code *code, struct value value) {
    const struct ir_value bits = integer_bits(code, value, true);
    const struct ir_value high = EMIT(code, OP_AND, true, bits, known(~(uint64_t)UINT32_MAX));
    const struct ir_value low = EMIT(code, OP_LOW_WORD, true, bits);
    const enum opcode from = value.type == UNIQD_U64 ? OP_FROM_U64 : OP_FROM_I64;
    struct halves halves = {.high = EMIT(code, from, true, high)};
    halves.low = EMIT(code, OP_FROM_U32, true, low);
    return halves;
}

static struct ir_value wide_integer_with_float(struct code *code, uniqd_comparison comparison,
                                               struct value integer, struct value real) {
    const struct ir_value rounded = float_bits(code, integer, true);
    const struct halves halves = halves_of(code, integer);
    struct ir_value lost = EMIT(code, OP_SUBTRACT_F, true, halves.high, rounded);
    lost = EMIT(code, OP_ADD_F, true, lost, halves.low);
    const struct ir_value order =
        EMIT(code, OP_ORDER_F, true, rounded, float_bits(code, real, true), lost);
    return compare_as(code, UNIQD_F64, comparison, order, known_f64(0));
}

static bool is_exact_in_f32(struct value value) {
    if (is_float(value)) return !is_wide(value);
    return MAX(-value.bounds.low, value.bounds.high) <= 1 << 24;
}

struct ir_value compare(struct code *code, uniqd_comparison comparison, struct value a,
                        struct value b) {
    if (comparison == UNIQD_NE) return EMIT(code, OP_NOT, false, compare(code, UNIQD_EQ, a, b));
    if (a.is_literal && !b.is_literal) return compare(code, mirrored(comparison), b, a);
    if (b.is_literal && !a.is_literal)
        return (is_float(a) ? float_with_literal : integer_with_literal)(code, comparison, a,
                                                                         known_number(b));
    if (!is_float(a) && !is_float(b)) return compare_integers(code, comparison, a, b);
    if (!is_float(a) && is_wide(a)) return wide_integer_with_float(code, comparison, a, b);
    if (!is_float(b) && is_wide(b)) return compare(code, mirrored(comparison), b, a);

    const bool wide = !is_exact_in_f32(a) || !is_exact_in_f32(b);
    const struct ir_value left = float_bits(code, a, wide), right = float_bits(code, b, wide);
    return compare_as(code, wide ? UNIQD_F64 : UNIQD_F32, comparison, left, right);
}

struct ir_value classify(struct code *code, enum opcode question, struct value value) {
    if (!is_float(value)) return known(question == OP_IS_FINITE);
    return EMIT(code, question, is_wide(value), value.bits);
}

struct ir_value both_nan(struct code *code, struct value a, struct value b) {
    const bool wide = is_wide(a) && is_wide(b);
    const struct ir_value left = float_bits(code, a, wide), right = float_bits(code, b, wide);
    return EMIT(code, OP_BOTH_NAN, wide, left, right);
}

struct tolerance tolerance_of(struct code *code, double rtol, double atol) {
    struct tolerance tolerance;
    for (int wide = 0; wide < 2; wide++) {
        tolerance.rtol[wide] =
            code_constant(code, EMIT(code, OP_FROM_F64, wide, known_f64(rtol)), wide);
        tolerance.atol[wide] =
            code_constant(code, EMIT(code, OP_FROM_F64, wide, known_f64(atol)), wide);
    }
    return tolerance;
}

/* a - b as an f64, rounded once. */
static struct ir_value integer_difference(struct code *code, struct value a, struct value b) {
    const struct halves left = halves_of(code, a), right = halves_of(code, b);
    const struct ir_value high = EMIT(code, OP_SUBTRACT_F, true, left.high, right.high);
    return EMIT(code, OP_ADD_F, true, high, EMIT(code, OP_SUBTRACT_F, true, left.low, right.low));
}

struct ir_value is_close(struct code *code, struct value a, struct value b,
                         const struct tolerance *tolerance) {
    const bool wide = held_as(a) != UNIQD_F32 || held_as(b) != UNIQD_F32;
    const bool inexact = !is_float(a) && !is_float(b) && (is_wide(a) || is_wide(b));
    const struct ir_value left =
        inexact ? integer_difference(code, a, b) : float_bits(code, a, wide);
    return EMIT(code, inexact ? OP_WITHIN : OP_CLOSE, wide, left, float_bits(code, b, wide),
                tolerance->rtol[wide], tolerance->atol[wide]);
}
