#include "tests/differential/reference_sums.h"

#include <float.h>
#include <math.h>

#include "proto/util/base.h"
#include "tests/differential/reference_complex.h"

#define TOLERANCE 1e-6

/* A float's place among those of its type, where both zeros are at 0. */
static long double rank_of(struct typed_bits number) {
    const uint64_t sign = UINT64_C(1) << (8 * type_size(number.type) - 1) % 64;
    return number.bits & sign ? -(long double)(number.bits - sign) : (long double)number.bits;
}

static void add_numbers(struct reference_sums *sums, const void *a, struct member of_a,
                        const void *b, struct member of_b) {
    const struct number_parts x = parts_of(a, of_a), y = parts_of(b, of_b);
    const bool is_complex = type_is_complex(of_a.type) || type_is_complex(of_b.type);
    const long double xr = value_of(x.real), xi = is_complex ? value_of(x.imaginary) : 0;
    const long double yr = value_of(y.real), yi = is_complex ? value_of(y.imaginary) : 0;
    if (!isfinite(xr) || !isfinite(xi) || !isfinite(yr) || !isfinite(yi)) return;
    const long double gap_square = (xr - yr) * (xr - yr) + (xi - yi) * (xi - yi);
    sums->pairs++;
    sums->gaps += is_complex ? sqrtl(gap_square) : fabsl(xr - yr);
    sums->gap_squares += gap_square;
    sums->a_squares += xr * xr + xi * xi;
    sums->b_squares += yr * yr + yi * yi;
    sums->products += xr * yr + xi * yi;
    if (of_a.type != of_b.type || type_kind(of_a.type) != KIND_FLOAT) return;
    const long double ulps = fabsl(rank_of(x.real) - rank_of(y.real));
    sums->has_ulps = true;
    if (ulps > sums->max_ulps) sums->max_ulps = (uint64_t)ulps;
}

void reference_sums_add(struct reference_sums *sums, const struct oracle *oracle, const void *a,
                        const void *b) {
    for (unsigned i = 0; i < oracle->a.number_count; i++)
        if (oracle->a.declared[i] != UNIQD_TEXT && !is_missing(&oracle->a, a, i) &&
            !is_missing(&oracle->b, b, i))
            add_numbers(sums, a, oracle->a.numbers[i], b, oracle->b.numbers[i]);
}

void reference_sums_merge(struct reference_sums *total, const struct reference_sums *part) {
    total->pairs += part->pairs;
    total->max_ulps = MAX(total->max_ulps, part->max_ulps);
    total->has_ulps |= part->has_ulps;
    total->gaps += part->gaps;
    total->gap_squares += part->gap_squares;
    total->a_squares += part->a_squares;
    total->b_squares += part->b_squares;
    total->products += part->products;
}

void reference_sums_report(const struct reference_sums *sums, uniqd_result *out) {
    const long double pairs = sums->pairs;
    out->finite = sums->pairs;
    out->max_ulps = sums->has_ulps ? sums->max_ulps : UNIQD_NO_ULPS;
    /* With no pairs, or with a side of zeros, 0 / 0 gives the NaN. */
    out->mean_abs = (double)(sums->gaps / pairs);
    out->rmse = (double)sqrtl(sums->gap_squares / pairs);
    out->input_rms = (double)sqrtl(sums->a_squares / pairs);
    out->other_rms = (double)sqrtl(sums->b_squares / pairs);
    out->cosine = (double)(sums->products / sqrtl(sums->a_squares * sums->b_squares));
    const bool are_equal = sums->pairs && sums->gap_squares == 0;
    out->rel_l2 = are_equal ? 0 : (double)sqrtl(sums->gap_squares / sums->b_squares);
}

static bool are_within(double a, double b, double bound) {
    return isnan(a) || isnan(b) ? isnan(a) && isnan(b) : fabs(a - b) <= bound;
}

/* A subnormal has too few digits for the tolerance, and a result next to the largest f64 may
 * round to either side of it. */
static bool are_near(double a, double b) {
    const double x = isinf(a) ? copysign(DBL_MAX, a) : a, y = isinf(b) ? copysign(DBL_MAX, b) : b;
    return are_within(x, y, TOLERANCE * fabs(y) + DBL_TRUE_MIN);
}

bool statistics_agree(const uniqd_result *a, const uniqd_result *b) {
    return a->finite == b->finite && a->max_ulps == b->max_ulps &&
           are_near(a->mean_abs, b->mean_abs) && are_near(a->rmse, b->rmse) &&
           are_near(a->rel_l2, b->rel_l2) && are_near(a->input_rms, b->input_rms) &&
           are_near(a->other_rms, b->other_rms) && are_within(a->cosine, b->cosine, TOLERANCE);
}
