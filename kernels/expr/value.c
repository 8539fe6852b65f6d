/* How values are held, and conversions between types. */
#include "kernels/expr/value.h"

#include <math.h>

#include "proto/model/names.h"
#include "proto/util/base.h"

static bool fits(struct keys bounds, uniqd_type type) {
    const struct keys all = numbers_of(type);
    return bounds.low >= all.low && bounds.high <= all.high;
}

bool is_float(struct value value) { return type_kind(value.type) == KIND_FLOAT; }

bool is_truth(struct value value) { return value.narrow == UNIQD_BOOL; }

uniqd_type held_as(struct value value) {
    if (is_float(value)) return value.type == UNIQD_F64 ? UNIQD_F64 : UNIQD_F32;
    if (fits(value.bounds, UNIQD_I32)) return UNIQD_I32;
    return fits(value.bounds, UNIQD_U32) ? UNIQD_U32 : value.type;
}

bool is_wide(struct value value) { return type_size(held_as(value)) == 8; }

bool needs_wide(struct keys bounds) { return !fits(bounds, UNIQD_I32) && !fits(bounds, UNIQD_U32); }

struct keys hull(struct keys a, struct keys b) {
    return (struct keys){MIN(a.low, b.low), MAX(a.high, b.high)};
}

struct keys wrapped(uniqd_type type, struct keys bounds) {
    return fits(bounds, type) ? bounds : numbers_of(type);
}

key known_integer(struct value value) {
    switch (held_as(value)) {
    case UNIQD_I32: return (int32_t)value.bits.bits;
    case UNIQD_U32: return (uint32_t)value.bits.bits;
    case UNIQD_I64: return (int64_t)value.bits.bits;
    default: return value.bits.bits;
    }
}

long double known_number(struct value value) {
    if (!is_float(value)) return (long double)known_integer(value);
    const uint64_t bits = float_bits(NULL, value, true).bits;
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static struct keys width_class(uniqd_type type, key number) {
    static const uniqd_type classes[] = {UNIQD_I16, UNIQD_I32, UNIQD_U32};
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (fits((struct keys){number, number}, classes[i]) && fits(numbers_of(classes[i]), type))
            return numbers_of(classes[i]);
    return numbers_of(type);
}

struct value integer_value(uniqd_type type, struct keys bounds, struct ir_value bits) {
    struct value value = {.type = type, .bounds = bounds, .bits = bits};
    if (bits.known) {
        const key number = known_integer(value);
        value.bounds = width_class(type, number);
        value.bits.bits = is_wide(value) ? (uint64_t)number : (uint32_t)number;
    }
    return value;
}

struct value float_value(bool wide, struct ir_value bits) {
    return (struct value){.type = wide ? UNIQD_F64 : UNIQD_F32, .bits = bits};
}

struct value truth_value(struct ir_value bits) {
    return (struct value){.type = UNIQD_I64, .bounds = {0, 1}, .bits = bits, .narrow = UNIQD_BOOL};
}

struct ir_value known_f64(double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return known(bits);
}

struct value literal_value(uniqd_scalar scalar) {
    const bool huge = scalar.kind == UNIQD_UNSIGNED && scalar.as.u > INT64_MAX;
    const uniqd_type type = huge ? UNIQD_U64 : UNIQD_I64;
    struct value value = scalar.kind == UNIQD_REAL
                             ? float_value(true, known_f64(scalar.as.f))
                             : integer_value(type, numbers_of(type), known(scalar.as.u));
    value.is_literal = true;
    return value;
}

static struct value of_integer_type(struct value value, uniqd_type type) {
    value.is_signed = type_kind(type) == KIND_SIGNED;
    value.narrow = value.is_signed || type == UNIQD_U64 ? UNIQD_NO_TYPE : type;
    return value;
}

struct value stored_value(struct code *code, uniqd_type type, struct ir_value bits) {
    switch (type) {
    case UNIQD_BOOL: return truth_value(EMIT(code, OP_NONZERO, false, bits));
    case UNIQD_I8: bits = EMIT(code, OP_EXTEND_I8, false, bits); break;
    case UNIQD_I16: bits = EMIT(code, OP_EXTEND_I16, false, bits); break;
    case UNIQD_F16: bits = EMIT(code, OP_FROM_F16, false, bits); break;
    case UNIQD_BF16: bits = EMIT(code, OP_FROM_BF16, false, bits); break;
    case UNIQD_F8E4M3: bits = EMIT(code, OP_FROM_F8E4M3, false, bits); break;
    case UNIQD_F8E5M2: bits = EMIT(code, OP_FROM_F8E5M2, false, bits); break;
    default: break;
    }
    if (type_kind(type) == KIND_FLOAT) return (struct value){.type = type, .bits = bits};
    return of_integer_type(
        integer_value(type == UNIQD_U64 ? type : UNIQD_I64, numbers_of(type), bits), type);
}

struct ir_value integer_bits(struct code *code, struct value value, bool wide) {
    if (is_wide(value) == wide) return value.bits;
    if (!wide) return EMIT(code, OP_LOW_WORD, true, value.bits);
    return EMIT(code, value.bounds.low < 0 ? OP_EXTEND_I32 : OP_EXTEND_U32, true, value.bits);
}

struct ir_value float_bits(struct code *code, struct value value, bool wide) {
    static const enum opcode from[] = {
        [UNIQD_I32] = OP_FROM_I32, [UNIQD_U32] = OP_FROM_U32, [UNIQD_I64] = OP_FROM_I64,
        [UNIQD_U64] = OP_FROM_U64, [UNIQD_F32] = OP_FROM_F32, [UNIQD_F64] = OP_FROM_F64};
    if (is_float(value) && is_wide(value) == wide) return value.bits;
    return EMIT(code, from[held_as(value)], wide, value.bits);
}

struct ir_value truth_of(struct code *code, struct value value) {
    if (is_float(value)) return EMIT(code, OP_NONZERO_F, is_wide(value), value.bits);
    if (fits(value.bounds, UNIQD_BOOL)) return value.bits;
    return EMIT(code, OP_NONZERO, is_wide(value), value.bits);
}

/* Rounds by adding a power of two so large that the type's last place becomes an f64's. */
static struct value round_to_narrow(struct code *code, struct value value, uniqd_type type) {
    const int fraction = type_fraction_bits(type), bias = type_facts_of(type)->bias;
    const uint64_t past_finite = type_facts_of(type)->max_finite + 1, one = 1U << fraction;
    const struct ir_value exact = float_bits(code, value, true);
    const struct ir_value overflow = known_f64(
        ldexp((double)(one + past_finite % one), (int)(past_finite >> fraction) - bias - fraction));
    const struct ir_value size =
        EMIT(code, OP_MIN_F, true, EMIT(code, OP_ABS_F, true, exact), overflow);
    struct ir_value power = EMIT(code, OP_AND, true, size, known_f64(INFINITY));
    power = EMIT(code, OP_MAX_F, true, power, known_f64(ldexp(1, 1 - bias)));
    power = EMIT(code, OP_MULTIPLY_F, true, power,
                 known_f64(ldexp(1, type_fraction_bits(UNIQD_F64) - fraction)));
    struct ir_value rounded = EMIT(code, OP_COARSEN_F, true, size, power, overflow, exact);
    /* Without an infinity it overflows to NaN, which is what an infinity less itself is. */
    if (type_facts_of(type)->nan_above < past_finite)
        rounded = EMIT(code, OP_SUBTRACT_F, true, rounded,
                       EMIT(code, OP_SUBTRACT_F, true, rounded, rounded));
    return (struct value){.type = type, .bits = EMIT(code, OP_FROM_F64, false, rounded)};
}

static struct ir_value saturate(struct code *code, struct value value, uniqd_type type) {
    const struct keys all = numbers_of(type);
    const enum opcode opcode = fits(all, UNIQD_I32)   ? OP_TO_I32
                               : fits(all, UNIQD_I64) ? OP_TO_I64
                                                      : OP_TO_U64;
    const struct ir_value bits = EMIT(code, opcode, is_wide(value), value.bits,
                                      known((uint64_t)all.low), known((uint64_t)all.high));
    return type == UNIQD_U32 ? EMIT(code, OP_LOW_WORD, true, bits) : bits;
}

static struct value cast_to_integer(struct code *code, struct value value, uniqd_type type) {
    const uniqd_type computed = type == UNIQD_U64 ? type : UNIQD_I64;
    const struct keys all = numbers_of(type);
    if (is_float(value)) return integer_value(computed, all, saturate(code, value, type));
    if (fits(value.bounds, type)) return integer_value(computed, value.bounds, value.bits);
    struct ir_value bits = integer_bits(code, value, type_size(type) == 8);
    if (type == UNIQD_U8 || type == UNIQD_U16)
        bits = EMIT(code, OP_AND, false, bits, known((uint64_t)all.high));
    return stored_value(code, type, bits);
}

struct value cast(struct code *code, struct value value, uniqd_type type) {
    if (type == UNIQD_BOOL) return truth_value(truth_of(code, value));
    if (type_kind(type) != KIND_FLOAT)
        return of_integer_type(cast_to_integer(code, value, type), type);
    if (type_size(type) < 4) return round_to_narrow(code, value, type);
    return float_value(type == UNIQD_F64, float_bits(code, value, type == UNIQD_F64));
}
