#include "kernels/lower.h"

#include <float.h>
#include <math.h>

#include "proto/base.h"
#include "proto/names.h"

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold every i64, u64 and f64 exactly");

/* An element's place in its type's order, with room to step past either end. For an integer it is
 * the value; for a float the magnitude's bits, complemented if it is negative. */
__extension__ typedef __int128 key;

struct keys {
    key low, high; /* both included; none when high < low */
};

static unsigned bits_of(uniqd_type type) { return 8 * (unsigned)type_size(type); }

static uint64_t all_ones(uniqd_type type) { return UINT64_MAX >> (64 - bits_of(type)); }

static uint64_t infinity_of(uniqd_type type) {
    const int fraction = type_fraction_bits(type);
    return all_ones(type) >> 1 >> fraction << fraction;
}

static long double exact_value(uniqd_scalar scalar) {
    if (scalar.kind == UNIQD_SIGNED) return scalar.as.i;
    if (scalar.kind == UNIQD_UNSIGNED) return scalar.as.u;
    return scalar.as.f;
}

/* Every key that is a number. */
static struct keys numbers_of(uniqd_type type) {
    switch (type_kind(type)) {
    case KIND_BOOL: return (struct keys){0, 1};
    case KIND_UNSIGNED: return (struct keys){0, all_ones(type)};
    case KIND_SIGNED: return (struct keys){~(key)(all_ones(type) >> 1), all_ones(type) >> 1};
    default: return (struct keys){~(key)infinity_of(type), infinity_of(type)};
    }
}

/* Rounds once, to nearest even. A magnitude that overflows gives infinity's bits or more. */
static key round_magnitude(uniqd_type type, long double magnitude) {
    const int fraction = type_fraction_bits(type);
    const int bias = (int)(infinity_of(type) >> fraction >> 1);
    const int exponent = MAX(ilogbl(magnitude), 1 - bias);
    const key significand = (key)roundevenl(ldexpl(magnitude, fraction - exponent));
    /* The significand's leading one, if it has one, carries into the exponent field. */
    return ((key)(exponent + bias - 1) << fraction) + significand;
}

static struct keys floats_equal_to(uniqd_type type, long double value) {
    const key infinity = infinity_of(type);
    key magnitude = infinity;
    if (value == 0) magnitude = 0;
    else if (isfinite(value)) magnitude = round_magnitude(type, fabsl(value));

    struct keys equal = {magnitude, magnitude};
    if (magnitude == 0) equal.low = -1;
    else if (magnitude >= infinity && isfinite(value))
        equal = (struct keys){infinity, infinity - 1};
    return signbit(value) ? (struct keys){~equal.high, ~equal.low} : equal;
}

/* Even when no key equals the value, those below low are less and those above high are greater. */
static struct keys keys_equal_to(uniqd_type type, long double value) {
    if (type_kind(type) == KIND_FLOAT) return floats_equal_to(type, value);
    const long double within_reach = fminl(fmaxl(value, -0x1p65L), 0x1p65L);
    return (struct keys){(key)ceill(within_reach), (key)floorl(within_reach)};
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

static struct test range_test(uniqd_type type, struct keys keys, bool negate) {
    const uint64_t ones = all_ones(type);
    if (keys.high < keys.low) {
        keys = (struct keys){0, ones};
        negate = !negate;
    } else if (type == UNIQD_BOOL && keys.high == 1) {
        keys.high = ones;
    }
    return (struct test){.source = SOURCE_ELEMENT,
                         .width = (unsigned)type_size(type),
                         .negate = negate,
                         .range = {.flip = type_kind(type) == KIND_FLOAT ? ones >> 1 : 0,
                                   .low = (uint64_t)keys.low & ones,
                                   .span = (uint64_t)(keys.high - keys.low)}};
}

struct test lower_predicate(uniqd_type type, uniqd_predicate predicate, uniqd_equality equality) {
    if (!predicate.comparison) return range_test(type, keys_equal_to(type, 0), true);
    const long double value = exact_value(predicate.value);
    const bool negate = predicate.comparison == UNIQD_NE;
    if (!isnan(value))
        return range_test(type, keys_passing(type, predicate.comparison, value), negate);
    if (equality == UNIQD_NANS_EQUAL) return range_test(type, numbers_of(type), !negate);
    return range_test(type, (struct keys){1, 0}, negate);
}

struct test lower_difference(enum source source, uniqd_type type, uniqd_equality equality) {
    struct test test = {.source = source, .width = (unsigned)type_size(type)};
    if (equality == UNIQD_BITWISE) return test;
    if (type == UNIQD_BOOL) test.difference.kind = DIFFERENT_TRUTH;
    if (type_kind(type) == KIND_FLOAT)
        test.difference = (struct difference){.kind = DIFFERENT_FLOAT,
                                              .infinity = infinity_of(type),
                                              .nans_equal = equality == UNIQD_NANS_EQUAL};
    return test;
}
