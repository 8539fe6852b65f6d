#include "client/cli/arrays/constant.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uniqd.h>

#include "proto/model/names.h"

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold every i64 and u64 exactly");

static const char *as_number(const char *text) {
    if (strcasecmp(text, "true") == 0) return "1";
    return strcasecmp(text, "false") == 0 ? "0" : text;
}

bool constant_is_valid(const char *text) {
    char *end;
    (void)strtod(as_number(text), &end);
    return end != text && !*end;
}

bool constant_is_nan(const char *text) {
    return constant_is_valid(text) && isnan(strtod(text, NULL));
}

bool constant_is_complex(const char *text, size_t *real_bytes) {
    char *middle, *end;
    (void)strtod(text, &middle);
    const bool has_real = *middle == '+' || *middle == '-';
    const char *imaginary = has_real ? middle : text;
    (void)strtod(imaginary, &end);
    *real_bytes = (size_t)(imaginary - text);
    return end != imaginary && strcasecmp(end, "j") == 0;
}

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

static uniqd_scalar for_integers(const char *text) {
    const struct bounds bounds = bounds_of(text, strtold);
    const long double floor = floorl(bounds.below);
    if (floor != bounds.above || floor < -0x1p63L || floor >= 0x1p64L) return uniqd_real(NAN);
    return floor < 0 ? uniqd_int((int64_t)floor) : uniqd_uint((uint64_t)floor);
}

static uniqd_scalar for_doubles(const char *text) {
    const double nearest = strtod(text, NULL);
    const struct bounds bounds = bounds_of(text, read_double);
    const bool overflows = isinf(nearest) && bounds.below != bounds.above;
    return uniqd_real(overflows ? NAN : nearest);
}

/* The library rounds a double to a narrower float. The nearest double could be a tie that the
 * decimal is not; the neighbour with an odd last bit never is, so it rounds as the decimal does. */
static double rounded_to_odd(const char *text) {
    const struct bounds bounds = bounds_of(text, read_double);
    const uniqd_scalar below = uniqd_real((double)bounds.below);
    return below.as.u & 1 ? below.as.f : (double)bounds.above;
}

uniqd_scalar constant_for(const char *text, uniqd_type type) {
    text = as_number(text);
    type = type_part(type);
    if (constant_is_nan(text) || type == UNIQD_RECORD) return uniqd_real(NAN);
    if (type_kind(type) != KIND_FLOAT) return for_integers(text);
    return type == UNIQD_F64 ? for_doubles(text) : uniqd_real(rounded_to_odd(text));
}
