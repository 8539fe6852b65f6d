#include "kernels/expr/divide.h"

#include "proto/model/names.h"
#include "proto/util/base.h"

__extension__ typedef unsigned __int128 u128;

struct ir_value sign_of(struct code *code, struct value value) {
    return value.bounds.low < 0 ? EMIT(code, OP_NEGATIVE, is_wide(value), value.bits) : known(0);
}

struct ir_value magnitude_of(struct code *code, struct value value, struct ir_value sign,
                             bool wide) {
    const struct ir_value bits = integer_bits(code, value, wide);
    return value.bounds.low < 0 ? EMIT(code, OP_NEGATE_IF, wide, bits, sign) : bits;
}

/* Granlund and Montgomery's unsigned division, whose multiplier has one bit more than a word. */
static struct ir_value quotient_by_known(struct code *code, struct ir_value dividend,
                                         uint64_t divisor, bool wide) {
    const unsigned bits = wide ? 64 : 32;
    uint64_t multiplier = 0, first_shift = bits - 1, second_shift = bits - 1;
    if (divisor) {
        const unsigned log = divisor == 1 ? 0 : 64 - (unsigned)__builtin_clzll(divisor - 1);
        multiplier = (uint64_t)(((((u128)1 << log) - divisor) << bits) / divisor) + 1;
        first_shift = MIN(log, 1);
        second_shift = log - first_shift;
    }
    const struct ir_value high = EMIT(code, OP_MULTIPLY_HIGH, wide, dividend, known(multiplier));
    return EMIT(code, OP_FINISH_QUOTIENT, wide, dividend, high, known(first_shift),
                known(second_shift));
}

static struct keys bounds_of(enum arithmetic how, struct value a, struct value b) {
    const struct keys zero = {0, 0};
    if (how == MODULO) return hull(b.bounds, zero);
    const struct keys same_sign = hull(a.bounds, zero);
    if (how == REM || b.bounds.low >= 0) return same_sign;
    return wrapped(a.type, hull(same_sign, (struct keys){-same_sign.high, -same_sign.low}));
}

static struct ir_value quotient_of(struct code *code, struct ir_value dividend,
                                   struct ir_value divisor, bool wide) {
    return divisor.known ? quotient_by_known(code, dividend, divisor.bits, wide)
                         : EMIT(code, OP_QUOTIENT, wide, dividend, divisor);
}

static struct ir_value resize(struct code *code, struct ir_value magnitude, bool wide,
                              bool to_wide) {
    return wide == to_wide ? magnitude
                           : EMIT(code, wide ? OP_LOW_WORD : OP_EXTEND_U32, true, magnitude);
}

static struct ir_value divide_truncating(struct code *code, bool for_rest, struct value a,
                                         struct value b, struct keys bounds) {
    const bool wide = is_wide(a) || is_wide(b);
    const struct ir_value a_sign = sign_of(code, a), b_sign = sign_of(code, b);
    const struct ir_value dividend = magnitude_of(code, a, a_sign, wide);
    const struct ir_value divisor = magnitude_of(code, b, b_sign, wide);
    struct ir_value bits = quotient_of(code, dividend, divisor, wide);
    if (for_rest) bits = EMIT(code, OP_REMAINDER, wide, dividend, divisor, bits);
    bits = resize(code, bits, wide, needs_wide(bounds));
    if (bounds.low >= 0) return bits;
    const struct ir_value sign = for_rest ? a_sign : EMIT(code, OP_XOR, false, a_sign, b_sign);
    return EMIT(code, OP_NEGATE_IF, needs_wide(bounds), bits, sign);
}

/* For b > 0, a // b is ~(~a // b). For b < 0, it is ~((a - 1) // -b). */
static struct ir_value divide_flooring(struct code *code, bool for_rest, struct value a,
                                       struct value b, struct keys bounds) {
    const bool wide = is_wide(a) || is_wide(b), to_wide = needs_wide(bounds);
    const struct ir_value a_bits = integer_bits(code, a, wide), b_sign = sign_of(code, b);
    const struct ir_value divisor = magnitude_of(code, b, b_sign, wide);
    const struct ir_value less = resize(code, b_sign, false, wide);
    const struct ir_value below =
        EMIT(code, a.bounds.low < 0 ? OP_LESS_S : OP_LESS_U, wide, a_bits, less);
    const struct ir_value dividend =
        EMIT(code, OP_INVERT_IF, wide, EMIT(code, OP_SUBTRACT, wide, a_bits, less), below);
    struct ir_value bits = quotient_of(code, dividend, divisor, wide);
    const struct ir_value flips = EMIT(code, OP_FLIPS, wide, below, b_sign, divisor);
    if (!for_rest)
        return EMIT(code, OP_INVERT_IF, to_wide, resize(code, bits, wide, to_wide), flips);
    bits = EMIT(code, OP_INVERT_IF, wide, bits, flips);
    bits = EMIT(code, OP_REMAINDER, wide, a_bits, integer_bits(code, b, wide), bits);
    return resize(code, bits, wide, to_wide);
}

struct value divide_integers(struct code *code, enum arithmetic how, struct value a,
                             struct value b) {
    const bool floors =
        (how == FLOOR_DIVIDE || how == MODULO) && MIN(a.bounds.low, b.bounds.low) < 0;
    const struct keys bounds = bounds_of(how, a, b);
    const struct ir_value bits = (floors ? divide_flooring : divide_truncating)(
        code, how == MODULO || how == REM, a, b, bounds);
    struct value result = integer_value(a.type, bounds, bits);
    if (how == MODULO && b.bits.known) {
        result.modulo.held_as = held_as(a);
        result.modulo.dividend = a.bits;
        result.modulo.divisor = known_integer(b);
    }
    return result;
}

/* Newton's method doubles the correct bits, and an odd number is its own inverse in three. */
static uint64_t inverse_of(uint64_t odd) {
    uint64_t inverse = odd;
    for (int i = 0; i < 5; i++) inverse *= 2 - odd * inverse;
    return inverse;
}

/* The dividends that pass are first, first + step, and so on. Multiplying by the inverse of the
 * step's odd part and rotating its twos away maps them to 0, 1, 2..., and all others above. */
struct ir_value modulo_equals(struct code *code, struct value value, struct keys wanted) {
    const struct keys all = numbers_of(value.modulo.held_as);
    const key divisor = value.modulo.divisor, rest = wanted.low;
    const key step = divisor ? MAX(divisor, -divisor) : 1;
    const key rest_size = divisor < 0 ? -rest : rest;
    const key first = all.low + ((rest - all.low) % step + step) % step;

    uint64_t factor = 0, addend = 1, twos = 0, last = 0; /* which nothing passes */
    if (wanted.low == wanted.high && rest_size >= 0 && rest_size < step && first <= all.high) {
        last = (uint64_t)((all.high - first) / step);
        twos = last ? (uint64_t)__builtin_ctzll((uint64_t)step) : 0;
        factor = last ? inverse_of((uint64_t)step >> twos) : 1;
        addend = -(uint64_t)first * factor;
    }
    const bool wide = type_size(value.modulo.held_as) == 8;
    const struct ir_value place = EMIT(code, OP_SCRAMBLE, wide, value.modulo.dividend,
                                       known(factor), known(addend), known(twos));
    return EMIT(code, OP_AT_MOST_U, wide, place, known(last));
}
