#include "client/cli/constant.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uniqd.h>

#include "proto/base.h"
#include "proto/names.h"

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold every i64 and u64 exactly");

static const struct { const char *word, *number; } truths[] = {{"true", "1"}, {"false", "0"}};

/* The index in truths[] of the word that text starts with, or -1. */
static int truth_at(const char *text) {
    for (int i = 0; i < (int)COUNT_OF(truths); i++)
        if (strncasecmp(text, truths[i].word, strlen(truths[i].word)) == 0) return i;
    return -1;
}

const char *constant_end(const char *text) {
    const int truth = truth_at(text);
    if (truth >= 0) return text + strlen(truths[truth].word);
    char *end;
    (void)strtod(text, &end);
    return end == text ? NULL : end;
}

bool constant_is_nan(const char *text) { return isnan(strtod(text, NULL)); }

/* The nearest values at or below a number and at or above it; the same one if that is exact. */
struct bounds {
    long double below, above;
};

static long double read_double(const char *text, char **end) { return strtod(text, end); }

static struct bounds bounds_of(const char *text, long double (*read)(const char *, char **)) {
    struct bounds bounds;
    fesetround(FE_DOWNWARD);
    bounds.below = read(text, NULL);
    fesetround(FE_UPWARD);
    bounds.above = read(text, NULL);
    fesetround(FE_TONEAREST);
    return bounds;
}

/* For a constant that no element equals, with none between it and the floor beneath it. */
static uniqd_predicate compare_in_gap(uniqd_comparison comparison, uniqd_scalar floor) {
    switch (comparison) {
    case UNIQD_LT:
    case UNIQD_LE: return uniqd_compare(UNIQD_LE, floor);
    case UNIQD_GT:
    case UNIQD_GE: return uniqd_compare(UNIQD_GT, floor);
    default: return uniqd_compare(comparison, uniqd_real(NAN));
    }
}

static uniqd_predicate compare_with_integers(uniqd_comparison comparison, const char *text) {
    const struct bounds bounds = bounds_of(text, strtold);
    const long double floor = floorl(bounds.below);
    if (floor < -0x1p63L || floor >= 0x1p64L)
        return uniqd_compare(comparison, uniqd_real(floor < 0 ? -INFINITY : INFINITY));
    const uniqd_scalar whole = floor < 0 ? uniqd_int((int64_t)floor) : uniqd_uint((uint64_t)floor);
    return floor == bounds.above ? uniqd_compare(comparison, whole)
                                 : compare_in_gap(comparison, whole);
}

static uniqd_predicate compare_with_doubles(uniqd_comparison comparison, const char *text) {
    const double nearest = strtod(text, NULL);
    const struct bounds bounds = bounds_of(text, read_double);
    const bool overflows = isinf(nearest) && bounds.below != bounds.above;
    return overflows ? compare_in_gap(comparison, uniqd_real((double)bounds.below))
                     : uniqd_compare(comparison, uniqd_real(nearest));
}

/* The library rounds a double to a narrower float. The nearest double could be a tie that the
 * decimal is not; the neighbour with an odd last bit never is, so it rounds as the decimal does. */
static double rounded_to_odd(const char *text) {
    const struct bounds bounds = bounds_of(text, read_double);
    const uniqd_scalar below = uniqd_real((double)bounds.below);
    return below.as.u & 1 ? below.as.f : (double)bounds.above;
}

uniqd_predicate condition_predicate(struct condition condition, uniqd_type type) {
    const int truth = truth_at(condition.constant);
    const char *text = truth < 0 ? condition.constant : truths[truth].number;
    if (constant_is_nan(text)) return uniqd_compare(condition.comparison, uniqd_real(NAN));
    if (type_kind(type) != KIND_FLOAT) return compare_with_integers(condition.comparison, text);
    if (type == UNIQD_F64) return compare_with_doubles(condition.comparison, text);
    return uniqd_compare(condition.comparison, uniqd_real(rounded_to_odd(text)));
}
