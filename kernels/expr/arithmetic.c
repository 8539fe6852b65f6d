#include "kernels/expr/arithmetic.h"

#include "kernels/expr/divide.h"
#include "proto/util/base.h"

static const struct {
    enum opcode for_unsigned, for_signed, for_floats;
} opcodes[] = {
    [ADD] = {OP_ADD, .for_floats = OP_ADD_F},
    [SUBTRACT] = {OP_SUBTRACT, .for_floats = OP_SUBTRACT_F},
    [MULTIPLY] = {OP_MULTIPLY, .for_floats = OP_MULTIPLY_F},
    [DIVIDE] = {.for_floats = OP_DIVIDE_F},
    [FLOOR_DIVIDE] = {.for_floats = OP_REM_F},
    [MODULO] = {.for_floats = OP_REM_F},
    [DIV] = {.for_floats = OP_DIV_F},
    [REM] = {.for_floats = OP_REM_F},
    [MINIMUM] = {OP_MIN_U, OP_MIN_S, OP_MIN_F},
    [MAXIMUM] = {OP_MAX_U, OP_MAX_S, OP_MAX_F},
    [BIT_AND] = {.for_unsigned = OP_AND},
    [BIT_OR] = {.for_unsigned = OP_OR},
    [BIT_XOR] = {.for_unsigned = OP_XOR},
    [SHIFT_LEFT] = {.for_unsigned = OP_SHIFT_LEFT},
    [SHIFT_RIGHT] = {.for_unsigned = OP_SHIFT_RIGHT_U, .for_signed = OP_SHIFT_RIGHT_S},
};

static bool asks_for_f64(struct value value) {
    return !value.is_literal && held_as(value) != UNIQD_F32;
}

static struct value calculate_floats(struct code *code, enum arithmetic how, struct value a,
                                     struct value b) {
    const bool wide = asks_for_f64(a) || asks_for_f64(b) || (a.is_literal && b.is_literal);
    const struct ir_value left = float_bits(code, a, wide), right = float_bits(code, b, wide);
    struct ir_value bits = EMIT(code, opcodes[how].for_floats, wide, left, right);
    if (how == MODULO) bits = EMIT(code, OP_MODULO_F, wide, left, right, bits);
    if (how == FLOOR_DIVIDE) {
        bits = EMIT(code, OP_NEAR_QUOTIENT_F, wide, left, right, bits);
        bits = EMIT(code, OP_SNAP_QUOTIENT_F, wide, left, right, bits);
    }
    return float_value(wide, bits);
}

static const struct keys unbounded = {-((key)1 << 100), (key)1 << 100};

static struct keys product_bounds(struct keys a, struct keys b) {
    struct keys bounds = {unbounded.high, unbounded.low};
    for (int corner = 0; corner < 4; corner++) {
        key product;
        if (__builtin_mul_overflow(corner & 1 ? a.low : a.high, corner & 2 ? b.low : b.high,
                                   &product))
            return unbounded;
        bounds = hull(bounds, (struct keys){product, product});
    }
    return bounds;
}

/* Every number that has no more bits than those within the bounds. */
static struct keys bitwise_bounds(struct keys bounds) {
    key ones = 0;
    while (ones < bounds.high || ~ones > bounds.low) ones = 2 * ones + 1;
    return (struct keys){bounds.low < 0 ? ~ones : 0, ones};
}

static struct keys bounds_of(enum arithmetic how, struct keys a, struct keys b) {
    switch (how) {
    case ADD: return (struct keys){a.low + b.low, a.high + b.high};
    case SUBTRACT: return (struct keys){a.low - b.high, a.high - b.low};
    case MULTIPLY: return product_bounds(a, b);
    case SHIFT_LEFT: return unbounded;
    case BIT_AND:
        if (a.low >= 0 && (b.low < 0 || a.high < b.high)) return (struct keys){0, a.high};
        if (b.low >= 0) return (struct keys){0, b.high};
        return bitwise_bounds(hull(a, b));
    default: return bitwise_bounds(hull(a, b));
    }
}

/* For operations in which the low bits of the result depend only on those of the operands. */
static struct value calculate_wrapping(struct code *code, enum arithmetic how, struct value a,
                                       struct value b) {
    const struct keys bounds = wrapped(a.type, bounds_of(how, a.bounds, b.bounds));
    const bool wide = needs_wide(bounds);
    const struct ir_value left = integer_bits(code, a, wide), right = integer_bits(code, b, wide);
    return integer_value(a.type, bounds, EMIT(code, opcodes[how].for_unsigned, wide, left, right));
}

/* For those that look at whole operands, and whose result lies within the bounds. */
static struct value calculate_whole(struct code *code, enum arithmetic how, struct value a,
                                    struct value b, struct keys bounds) {
    const bool wide = needs_wide(bounds) || is_wide(b);
    const enum opcode opcode = bounds.low < 0 ? opcodes[how].for_signed : opcodes[how].for_unsigned;
    const struct ir_value left = integer_bits(code, a, wide), right = integer_bits(code, b, wide);
    struct ir_value bits = EMIT(code, opcode, wide, left, right);
    if (wide && !needs_wide(bounds)) bits = EMIT(code, OP_LOW_WORD, true, bits);
    return integer_value(a.type, bounds, bits);
}

static struct value calculate_integers(struct code *code, enum arithmetic how, struct value a,
                                       struct value b) {
    if (a.type == UNIQD_U64) b = cast(code, b, UNIQD_U64);
    else if (b.type == UNIQD_U64) a = cast(code, a, UNIQD_U64);
    switch (how) {
    case FLOOR_DIVIDE:
    case MODULO:
    case DIV:
    case REM: return divide_integers(code, how, a, b);
    case MINIMUM:
    case MAXIMUM: return calculate_whole(code, how, a, b, hull(a.bounds, b.bounds));
    case SHIFT_RIGHT: return calculate_whole(code, how, a, b, hull(a.bounds, (struct keys){0, 0}));
    default: return calculate_wrapping(code, how, a, b);
    }
}

/* What a result keeps of its operands. */
static struct value derived(struct value result, struct value a, struct value b) {
    result.is_literal = a.is_literal && b.is_literal;
    result.is_signed = !is_float(result) && (a.is_signed || b.is_signed);
    return result;
}

/* Whether both are literals and the operation is one that could wrap. *out may be only a bound. */
static bool calculate_exactly(enum arithmetic how, struct value a, struct value b, key *out) {
    if (!a.is_literal || !b.is_literal) return false;
    const key left = known_integer(a), right = known_integer(b);
    if (how == ADD || how == SUBTRACT) {
        *out = how == ADD ? left + right : left - right;
        return true;
    }
    if (how != MULTIPLY && (how != SHIFT_LEFT || right < 0)) return false;
    if (__builtin_mul_overflow(left, how == MULTIPLY ? right : (key)1 << MIN(right, 64), out))
        *out = unbounded.high;
    return true;
}

bool literals_overflow(enum arithmetic how, struct value a, struct value b) {
    key exact;
    return calculate_exactly(how, a, b, &exact) && (exact < INT64_MIN || exact > UINT64_MAX);
}

/* As in NumPy, a literal takes the type of an unsigned operand that can hold it. */
static uniqd_type narrow_beside(struct value value, struct value other) {
    if (value.narrow || !value.is_literal || other.narrow <= UNIQD_BOOL) return value.narrow;
    const key number = known_integer(value);
    return number >= 0 && number <= numbers_of(other.narrow).high ? other.narrow : UNIQD_NO_TYPE;
}

static uniqd_type narrow_result(enum arithmetic how, struct value a, struct value b) {
    _Static_assert(UNIQD_BOOL < UNIQD_U8 && UNIQD_U8 < UNIQD_U16 && UNIQD_U16 < UNIQD_U32,
                   "the wider type must have the higher number");
    if (is_truth(a) && is_truth(b))
        return how == MULTIPLY || how == MINIMUM || how == MAXIMUM ? UNIQD_BOOL : UNIQD_NO_TYPE;
    const bool can_outgrow = how <= MULTIPLY || how == SHIFT_LEFT;
    const uniqd_type left = narrow_beside(a, b), right = narrow_beside(b, a);
    return can_outgrow || !left || !right ? UNIQD_NO_TYPE : MAX(left, right);
}

struct value calculate(struct code *code, enum arithmetic how, struct value a, struct value b) {
    if (is_float(a) || is_float(b)) return derived(calculate_floats(code, how, a, b), a, b);
    key exact;
    struct value result =
        calculate_exactly(how, a, b, &exact)
            ? literal_value((uniqd_scalar){exact < 0 ? UNIQD_SIGNED : UNIQD_UNSIGNED,
                                           .as.u = (uint64_t)exact})
            : derived(calculate_integers(code, how, a, b), a, b);
    result.narrow = narrow_result(how, a, b);
    return result;
}

/* For operations that round nothing, so an f16 stays one, and a literal is still rounded to it. */
static struct value on_float(struct code *code, enum opcode opcode, struct value value) {
    value.bits = EMIT(code, opcode, is_wide(value), value.bits);
    return value;
}

struct value negate(struct code *code, struct value value) {
    if (is_float(value)) return on_float(code, OP_NEGATE_F, value);
    /* The digits of the lowest i64 are a u64 until they get their sign. */
    if (value.is_literal && known_integer(value) == (key)1 << 63)
        return literal_value((uniqd_scalar){UNIQD_SIGNED, .as.i = INT64_MIN});
    const struct value zero = {.type = value.type, .bits = known(0)};
    return derived(calculate_wrapping(code, SUBTRACT, zero, value), value, value);
}

struct value absolute(struct code *code, struct value value) {
    if (is_float(value)) return on_float(code, OP_ABS_F, value);
    if (value.narrow) return value;
    const struct keys bounds =
        wrapped(value.type, (struct keys){0, MAX(-value.bounds.low, value.bounds.high)});
    const struct ir_value bits =
        magnitude_of(code, value, sign_of(code, value), needs_wide(bounds));
    return derived(integer_value(value.type, bounds, bits), value, value);
}

struct value invert(struct code *code, struct value value) {
    const struct keys bounds =
        wrapped(value.type, (struct keys){~value.bounds.high, ~value.bounds.low});
    const bool wide = needs_wide(bounds);
    const struct ir_value bits = EMIT(code, OP_INVERT, wide, integer_bits(code, value, wide));
    const struct value result = derived(integer_value(value.type, bounds, bits), value, value);
    return value.narrow ? cast(code, result, value.narrow) : result;
}

struct value round_down(struct code *code, struct value value) {
    return is_float(value) ? on_float(code, OP_FLOOR_F, value) : value;
}
