#include "kernels/expr/range.h"

#include <float.h>
#include <math.h>

#include "proto/model/names.h"
#include "proto/util/base.h"

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold every i64, u64 and f64 exactly");

static unsigned bits_of(uniqd_type type) { return 8 * (unsigned)type_size(type); }

static uint64_t all_ones(uniqd_type type) { return UINT64_MAX >> (64 - bits_of(type)); }

long double exact_value(uniqd_scalar scalar) {
    if (scalar.kind == UNIQD_SIGNED) return scalar.as.i;
    if (scalar.kind == UNIQD_UNSIGNED) return scalar.as.u;
    return scalar.as.f;
}

struct keys numbers_of(uniqd_type type) {
    switch (type_kind(type)) {
    case KIND_BOOL: return (struct keys){0, 1};
    case KIND_UNSIGNED: return (struct keys){0, all_ones(type)};
    case KIND_SIGNED:
        return (struct keys){~(key)(all_ones(type) >> 1) + type_is_time(type), all_ones(type) >> 1};
    default:
        return (struct keys){~(key)type_facts_of(type)->nan_above, type_facts_of(type)->nan_above};
    }
}

/* Rounds once, to nearest even. A magnitude that overflows gives more than max_finite. */
static key round_magnitude(uniqd_type type, long double magnitude) {
    const int fraction = type_fraction_bits(type), bias = type_facts_of(type)->bias;
    int exponent;
    const uint64_t bits = (uint64_t)(frexpl(magnitude, &exponent) * 0x1p64L);
    const int lowered = MAX(1 - bias - (exponent - 1), 0); /* to a subnormal */
    const int dropped = MIN(63 - fraction + lowered, 65);
    const key half = (key)1 << (dropped - 1), is_odd = (key)bits >> dropped & 1;
    const key significand = (bits + half - 1 + is_odd) >> dropped;
    /* The significand's leading one, if it has one, carries into the exponent field. */
    return ((key)(exponent - 1 + lowered + bias - 1) << fraction) + significand;
}

static struct keys floats_equal_to(uniqd_type type, long double value) {
    const struct type_facts *facts = type_facts_of(type);
    const key overflow = facts->max_finite + 1;
    key magnitude = overflow;
    if (value == 0) magnitude = 0;
    else if (isfinite(value)) magnitude = round_magnitude(type, fabsl(value));

    struct keys equal = {magnitude, magnitude};
    if (magnitude == 0) equal.low = -1;
    else if (magnitude >= overflow)
        equal = (struct keys){overflow, isinf(value) ? facts->nan_above : facts->max_finite};
    return signbit(value) ? (struct keys){~equal.high, ~equal.low} : equal;
}

struct keys keys_equal_to(uniqd_type type, long double value) {
    if (type_kind(type) == KIND_FLOAT) return floats_equal_to(type, value);
    /* Every job comes here, so it avoids libm, and mostly the slow cast from a long double. */
    const double near = (double)value;
    if (fabs(near) < 0x1p63 && (int64_t)near == value)
        return (struct keys){(int64_t)near, (int64_t)near};
    const long double magnitude = fabsl(value);
    const uint64_t whole = magnitude < 0x1p64L ? (uint64_t)magnitude : UINT64_MAX;
    const key below = whole, above = below + (magnitude != whole);
    return value < 0 ? (struct keys){-below, -above} : (struct keys){above, below};
}

static struct keys keys_passing(uniqd_type type, uniqd_comparison comparison, long double value) {
    const struct keys equal = keys_equal_to(type, value);
    struct keys keys = numbers_of(type);
    switch (comparison) {
    case UNIQD_LT: keys.high = MIN(keys.high, equal.low - 1); break;
    case UNIQD_LE: keys.high = MIN(keys.high, equal.high); break;
    case UNIQD_GT: keys.low = MAX(keys.low, equal.high + 1); break;
    case UNIQD_GE: keys.low = MAX(keys.low, equal.low); break;
    default: keys = (struct keys){MAX(keys.low, equal.low), MIN(keys.high, equal.high)};
    }
    return keys;
}

static uint64_t flip_of(uniqd_type type) {
    return type_kind(type) == KIND_FLOAT ? all_ones(type) >> 1 : 0;
}

uint64_t bits_of_key(uniqd_type type, key place) {
    return ((uint64_t)place ^ (place < 0 ? flip_of(type) : 0)) & all_ones(type);
}

static key modulus_of(uniqd_type type) { return (key)all_ones(type) + 1; }

static struct interval interval_of(uniqd_type type, struct keys keys) {
    if (keys.high < keys.low) return (struct interval){0, 0};
    if (type == UNIQD_BOOL && keys.high == 1) keys.high = all_ones(type);
    return (struct interval){keys.low & all_ones(type), keys.high - keys.low + 1};
}

struct interval interval_complement(uniqd_type type, struct interval interval) {
    return (struct interval){(interval.start + interval.count) & all_ones(type),
                             modulus_of(type) - interval.count};
}

struct interval interval_passing(uniqd_type type, uniqd_comparison comparison, long double value,
                                 bool nans_equal) {
    struct interval interval = {0, 0};
    if (!isnan(value)) interval = interval_of(type, keys_passing(type, comparison, value));
    else if (nans_equal) interval = interval_complement(type, interval_of(type, numbers_of(type)));
    return comparison == UNIQD_NE ? interval_complement(type, interval) : interval;
}

bool interval_intersect(uniqd_type type, struct interval a, struct interval b,
                        struct interval *out) {
    const key modulus = modulus_of(type);
    if (a.count == modulus || b.count == modulus) {
        *out = a.count == modulus ? b : a;
        return true;
    }
    /* Counted from a's start, b can begin within a, and can come round to cover a's start. */
    const key begin = (b.start - a.start) & all_ones(type), end = begin + b.count;
    const key within = MIN(end, a.count) - begin, round = MIN(end - modulus, a.count);
    *out =
        within > 0 ? (struct interval){b.start, within} : (struct interval){a.start, MAX(round, 0)};
    return within <= 0 || round <= 0;
}

struct predicate interval_predicate(uniqd_type type, struct interval interval) {
    return (struct predicate){.source = SOURCE_ELEMENT,
                              .width = (unsigned)type_size(type),
                              .negate = !interval.count,
                              .range = {.flip = flip_of(type),
                                        .low = (uint64_t)interval.start,
                                        .span = (uint64_t)(interval.count - 1) & all_ones(type)}};
}
