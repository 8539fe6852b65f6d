#include "tests/differential/reference.h"

#include <math.h>
#include <string.h>

#include "proto/model/names.h"
#include "proto/util/base.h"

enum { F16_INFINITY = 0x7c00, BF16_INFINITY = 0x7f80, E5M2_INFINITY = 0x7c, E4M3_NAN = 0x7f };

static float f32_value(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double f64_value(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double f16_value(uint64_t bits) {
    const unsigned exponent = bits >> 10 & 31;
    const double fraction = (double)(bits & 1023) / 1024;
    double magnitude = (1 + fraction) * (double)(1U << exponent) / 0x1p15;
    if (exponent == 0) magnitude = fraction / 0x1p14;
    if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
    return bits >> 15 ? -magnitude : magnitude;
}

static double e4m3_value(uint64_t bits) {
    const unsigned exponent = bits >> 3 & 15;
    const double fraction = (double)(bits & 7) / 8;
    double magnitude = (1 + fraction) * (double)(1U << exponent) / 0x1p7;
    if (exponent == 0) magnitude = fraction / 0x1p6;
    if ((bits & E4M3_NAN) == E4M3_NAN) magnitude = NAN;
    return bits >> 7 ? -magnitude : magnitude;
}

static double float_value(uniqd_type type, uint64_t bits) {
    switch (type) {
    case UNIQD_F8E4M3: return e4m3_value(bits);
    case UNIQD_F8E5M2: return f16_value(bits << 8);
    case UNIQD_F16: return f16_value(bits);
    case UNIQD_BF16: return f32_value((uint32_t)bits << 16);
    case UNIQD_F32: return f32_value((uint32_t)bits);
    default: return f64_value(bits);
    }
}

static bool is_float(uniqd_type type) {
    return type == UNIQD_F16 || type == UNIQD_BF16 || type == UNIQD_F32 || type == UNIQD_F64 ||
           type == UNIQD_F8E4M3 || type == UNIQD_F8E5M2;
}

long double reference_value(uniqd_type type, uint64_t bits) {
    switch (type) {
    case UNIQD_BOOL: return bits != 0;
    case UNIQD_I8: return (int8_t)bits;
    case UNIQD_I16: return (int16_t)bits;
    case UNIQD_I32: return (int32_t)bits;
    case UNIQD_I64:
    case UNIQD_TIME:
    case UNIQD_DURATION: return (int64_t)bits;
    default: return is_float(type) ? (long double)float_value(type, bits) : (long double)bits;
    }
}

bool reference_same(uniqd_type type, uniqd_equality equality, uint64_t a, uint64_t b) {
    if (equality == UNIQD_BITWISE) return a == b;
    if (type == UNIQD_BOOL) return (a != 0) == (b != 0);
    if (!is_float(type)) return a == b;
    const double x = float_value(type, a);
    const double y = float_value(type, b);
    return x == y || (equality == UNIQD_NANS_EQUAL && isnan(x) && isnan(y));
}

/* What follows the largest finite value. */
static unsigned overflow_bits(uniqd_type type) {
    if (type == UNIQD_F8E4M3) return E4M3_NAN;
    if (type == UNIQD_F8E5M2) return E5M2_INFINITY;
    return type == UNIQD_F16 ? F16_INFINITY : BF16_INFINITY;
}

/* The first of the type's values from which the magnitude is short of halfway to the next; a tie
 * goes to the even one. Past the largest, the next is as far away as the one before. */
static uint64_t nearest_narrow_float(uniqd_type type, long double magnitude) {
    const unsigned overflow = overflow_bits(type);
    unsigned low = 0, high = overflow;
    while (low < high) {
        const unsigned bits = (low + high) / 2;
        const double here = float_value(type, bits);
        const double next = bits + 1 < overflow ? float_value(type, bits + 1)
                                                : 2 * here - float_value(type, bits - 1);
        const double halfway = (here + next) / 2;
        if (magnitude < halfway || (magnitude == halfway && bits % 2 == 0)) high = bits;
        else low = bits + 1;
    }
    return low;
}

static uint64_t integer_bits(uniqd_type type, long double value) {
    if (!(value >= -0x1p63L && value < 0x1p64L)) return 0;
    const uint64_t bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    return bits & UINT64_MAX >> (64 - 8 * type_size(type));
}

uint64_t reference_bits(uniqd_type type, long double value) {
    if (!is_float(type)) return integer_bits(type, value);
    const uint64_t sign = type_size(type) == 1 ? 0x80 : 0x8000;
    uint64_t bits = 0;
    if (type == UNIQD_F64) memcpy(&bits, &(double){(double)value}, sizeof(double));
    else if (type == UNIQD_F32) memcpy(&bits, &(float){(float)value}, sizeof(float));
    else if (isnan(value)) bits = sign - 1;
    else bits = nearest_narrow_float(type, fabsl(value)) | (signbit(value) ? sign : 0);
    return bits;
}

static long double rounded_for(uniqd_type type, long double value) {
    if (!is_float(type) || !isfinite(value)) return value;
    const long double rounded = reference_value(type, reference_bits(type, value));
    return isfinite(rounded) ? rounded : value;
}

long double scalar_value(uniqd_scalar scalar) {
    switch (scalar.kind) {
    case UNIQD_SIGNED: return scalar.as.i;
    case UNIQD_UNSIGNED: return scalar.as.u;
    case UNIQD_REAL: return scalar.as.f;
    default: return 0;
    }
}

struct reference_condition reference_condition(const uniqd_job *job) {
    const uniqd_predicate *predicate = &job->predicate;
    const uniqd_type type = array_value_type(&job->input);
    return (struct reference_condition){
        .type = type,
        .comparison = predicate->comparison ? predicate->comparison : UNIQD_NE,
        .value = rounded_for(type_part(type), scalar_value(predicate->value)),
        .nans_equal = job->equality == UNIQD_NANS_EQUAL};
}

bool reference_passes(const struct reference_condition *condition, uint64_t bits) {
    const long double x = reference_value(condition->type, bits);
    const long double value = condition->value;
    const bool equal = x == value || (condition->nans_equal && isnan(x) && isnan(value));
    switch (condition->comparison) {
    case UNIQD_EQ: return equal;
    case UNIQD_NE: return !equal;
    case UNIQD_LT: return x < value;
    case UNIQD_LE: return x <= value;
    case UNIQD_GT: return x > value;
    default: return x >= value;
    }
}
