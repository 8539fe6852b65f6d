#include "tests/differential/values.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "proto/model/names.h"
#include "tests/differential/reference_complex.h"

static uint64_t mask_of(uniqd_type type) {
    return type_size(type) == sizeof(uint64_t) ? UINT64_MAX
                                               : (UINT64_C(1) << 8 * type_size(type)) - 1;
}

static uint64_t special_magnitude(struct rng *rng, uniqd_type type) {
    const uint64_t largest = mask_of(type) >> 1;
    if (type_kind(type) != KIND_FLOAT) {
        const uint64_t integers[] = {0, 0, 1, 2, 0x7f, 0x80, 0xff, 0x100, largest - 1, largest};
        return RNG_PICK(rng, integers) & largest;
    }
    const uint64_t smallest_normal = UINT64_C(1) << type_fraction_bits(type);
    const uint64_t infinity = largest - (smallest_normal - 1);
    const uint64_t one = infinity >> 1 & infinity;
    const uint64_t quiet_nan = infinity | smallest_normal >> 1;
    const uint64_t floats[] = {0,
                               0,
                               1,
                               smallest_normal - 1,
                               smallest_normal,
                               one,
                               infinity - 1,
                               infinity,
                               infinity + 1,
                               quiet_nan,
                               largest - 1,
                               largest};
    return RNG_PICK(rng, floats);
}

uint64_t special_element(struct rng *rng, uniqd_type type) {
    if (type == UNIQD_BOOL && rng_one_in(rng, 3)) return 0;
    const uint64_t top_bit = (mask_of(type) >> 1) + 1;
    const uint64_t magnitude = special_magnitude(rng, type);
    return rng_one_in(rng, 2) ? magnitude | top_bit : magnitude;
}

uint64_t random_element(struct rng *rng, uniqd_type type) { return rng_next(rng) & mask_of(type); }

uint64_t element_near(struct rng *rng, uniqd_type type, uint64_t bits) {
    const uint64_t bytes[] = {0, type_size(type) - 1, rng_below(rng, type_size(type))};
    const uint64_t byte = RNG_PICK(rng, bytes);
    return bits ^ UINT64_C(1) << (8 * byte + rng_below(rng, 8));
}

uint64_t number_convert(uniqd_type from, uniqd_type to, uint64_t bits) {
    return from == to ? bits : reference_bits(to, reference_value(from, bits));
}

void element_convert(const struct flat_dtype *to_dtype, void *to,
                     const struct flat_dtype *from_dtype, const void *from) {
    for (unsigned i = 0; i < to_dtype->number_count; i++) {
        const struct number_parts parts = parts_of(from, from_dtype->numbers[i]);
        const struct member target = to_dtype->numbers[i], real = real_part(target);
        member_set(to, real, number_convert(parts.real.type, real.type, parts.real.bits));
        if (type_is_complex(target.type))
            member_set(to, imaginary_part(target),
                       number_convert(parts.real.type, real.type, parts.imaginary.bits));
    }
}

/* Any kind that holds the value exactly, else the nearest real. */
static uniqd_scalar scalar_of(struct rng *rng, long double value) {
    const bool as_integer = value == floorl(value) && !rng_one_in(rng, 3);
    const bool fits_signed = value >= -0x1p63L && value < 0x1p63L;
    const bool fits_unsigned = value >= 0 && value < 0x1p64L;
    if (as_integer && fits_unsigned && (!fits_signed || rng_one_in(rng, 2)))
        return (uniqd_scalar){UNIQD_UNSIGNED, .as.u = (uint64_t)value};
    if (as_integer && fits_signed) return (uniqd_scalar){UNIQD_SIGNED, .as.i = (int64_t)value};
    return (uniqd_scalar){UNIQD_REAL, .as.f = (double)value};
}

static uniqd_scalar scalar_around(struct rng *rng, long double value) {
    const long double around[] = {value,
                                  value,
                                  value,
                                  value - 1,
                                  value + 1,
                                  value + 0.5L,
                                  nextafter((double)value, INFINITY),
                                  nextafter((double)value, -INFINITY)};
    return scalar_of(rng, RNG_PICK(rng, around));
}

uniqd_scalar edge_scalar(struct rng *rng) {
    static const long double edges[] = {
        0, 1, 0.1, INFINITY, NAN, NAN,
        /* where integers end, and where floats stop holding each of them */
        0x1p7, 0x1p8, 0x1p11, 0x1p15, 0x1p16, 0x1p24, 0x1p31, 0x1p32, 0x1p53, 0x1p63, 0x1p64,
        /* each float's largest, and where it overflows */
        448, 464, 57344, 61440, 65504, 65520, 0x1.fep127, 0x1.ffp127, FLT_MAX, 0x1.ffffffp127,
        DBL_MAX,
        /* where each rounds to zero */
        0x1p-10, 0x1p-17, 0x1p-25, 0x1p-134, 0x1p-150, DBL_TRUE_MIN,
        /* a tie for f32 and for bf16, which rounding through f64 would not see broken by a 1 */
        0x1.000001p60, 0x1.01p60};
    const long double edge = RNG_PICK(rng, edges);
    return scalar_around(rng, rng_one_in(rng, 2) ? -edge : edge);
}

uniqd_scalar scalar_near(struct rng *rng, uniqd_type type, uint64_t bits) {
    const long double value = reference_value(type, bits);
    const long double next = reference_value(type, (bits + 1) & mask_of(type));
    return scalar_around(rng, rng_one_in(rng, 4) ? (value + next) / 2 : value);
}

void choose_predicate(struct rng *rng, uniqd_scalar value, uniqd_job *job) {
    static const uniqd_comparison comparisons[] = {UNIQD_NO_COMPARISON,
                                                   UNIQD_EQ,
                                                   UNIQD_EQ,
                                                   UNIQD_EQ,
                                                   UNIQD_NE,
                                                   UNIQD_LT,
                                                   UNIQD_LE,
                                                   UNIQD_GT,
                                                   UNIQD_GE};
    uniqd_comparison comparison = RNG_PICK(rng, comparisons);
    if (type_is_complex(job->input.type)) comparison = MIN(comparison, UNIQD_NE);
    job->predicate = comparison ? (uniqd_predicate){.comparison = comparison, .value = value}
                                : (uniqd_predicate){0};
    job->equality = UNIQD_DEFAULT_EQUALITY;
    if (comparison == UNIQD_EQ || comparison == UNIQD_NE)
        job->equality = (uniqd_equality)rng_between(rng, UNIQD_DEFAULT_EQUALITY, UNIQD_NANS_EQUAL);
}

struct predicate_text describe_predicate(uniqd_predicate predicate) {
    static const char *const signs[] = {"", "==", "!=", "<", "<=", ">", ">="};
    const char *sign = signs[predicate.comparison];
    const uniqd_scalar value = predicate.value;
    struct predicate_text out = {"none"};
    if (value.kind == UNIQD_SIGNED)
        snprintf(out.text, sizeof out.text, "x %s signed %" PRId64, sign, value.as.i);
    if (value.kind == UNIQD_UNSIGNED)
        snprintf(out.text, sizeof out.text, "x %s unsigned %" PRIu64, sign, value.as.u);
    if (value.kind == UNIQD_REAL)
        snprintf(out.text, sizeof out.text, "x %s real %a", sign, value.as.f);
    return out;
}
