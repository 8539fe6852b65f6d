/* The sums behind a diff's mean, norms and cosine. C and CUDA.
 *
 * The square of an f64 may overflow or underflow. So, as in Blue's norm, the gaps and each side
 * have a scale of -1, 0 or 1, and their numbers are summed in units of 2^(600 * scale). */
#pragma once

#include "kernels/backend/slice.h"

enum { SCALE_EXPONENT = 600 };

HOST_DEVICE int scale_for(double number) {
    const double magnitude = fabs(number);
    return (magnitude > 0x1p400) - (magnitude < 0x1p-400 && magnitude != 0);
}

HOST_DEVICE double scaled_down(double number, int steps) {
    return steps ? ldexp(number, -SCALE_EXPONENT * steps) : number;
}

/* Sums that are zero fit any scale. */
HOST_DEVICE int common_scale(int one, double its_squares, int other, double others_squares) {
    return its_squares == 0 || (others_squares != 0 && other > one) ? other : one;
}

HOST_DEVICE void sums_rescale(struct error_sums *sums, int gap_scale, int a_scale, int b_scale) {
    const int gap_steps = gap_scale - sums->gap_scale;
    const int a_steps = a_scale - sums->a_scale, b_steps = b_scale - sums->b_scale;
    sums->gaps = scaled_down(sums->gaps, gap_steps);
    sums->gap_squares = scaled_down(sums->gap_squares, 2 * gap_steps);
    sums->a_squares = scaled_down(sums->a_squares, 2 * a_steps);
    sums->b_squares = scaled_down(sums->b_squares, 2 * b_steps);
    sums->products = scaled_down(sums->products, a_steps + b_steps);
    sums->gap_scale = gap_scale;
    sums->a_scale = (int16_t)a_scale;
    sums->b_scale = (int16_t)b_scale;
}

/* For sums of the same scales. Only an f64 has any but 0. */
HOST_DEVICE void sums_add(struct error_sums *total, const struct error_sums *part) {
    total->pairs += part->pairs;
    if (part->ulps_bound > total->ulps_bound) total->ulps_bound = part->ulps_bound;
    total->gaps += part->gaps;
    total->gap_squares += part->gap_squares;
    total->a_squares += part->a_squares;
    total->b_squares += part->b_squares;
    total->products += part->products;
}

HOST_DEVICE void sums_merge(struct error_sums *total, struct error_sums part) {
    if (total->gap_scale != part.gap_scale || total->a_scale != part.a_scale ||
        total->b_scale != part.b_scale) {
        const int gap =
            common_scale(total->gap_scale, total->gap_squares, part.gap_scale, part.gap_squares);
        const int a = common_scale(total->a_scale, total->a_squares, part.a_scale, part.a_squares);
        const int b = common_scale(total->b_scale, total->b_squares, part.b_scale, part.b_squares);
        sums_rescale(total, gap, a, b);
        sums_rescale(&part, gap, a, b);
    }
    sums_add(total, &part);
}

/* A gap that has overflowed has a scale of 1. */
HOST_DEVICE double scaled_gap(double a, double b, double gap, int scale) {
    return isinf(gap) ? fabs(scaled_down(a, 1) - scaled_down(b, 1)) : scaled_down(gap, scale);
}

/* Of one pair of finite numbers, whose gap may have overflowed. With `scales`, which an f64 needs,
 * it must be added by sums_merge(). */
HOST_DEVICE struct error_sums sums_of_pair(double a, double b, double gap, bool scales) {
    struct error_sums sums = {1, 0, 0, 0, 0, 0, 0, 0, 0, 0};
    if (scales) {
        sums.gap_scale = scale_for(gap);
        sums.a_scale = (int16_t)scale_for(a);
        sums.b_scale = (int16_t)scale_for(b);
        gap = scaled_gap(a, b, gap, sums.gap_scale);
        a = scaled_down(a, sums.a_scale);
        b = scaled_down(b, sums.b_scale);
    }
    sums.gaps = gap;
    sums.gap_squares = gap * gap;
    sums.a_squares = a * a;
    sums.b_squares = b * b;
    sums.products = a * b;
    return sums;
}

/* The same for complex numbers, each a real and an imaginary part. */
HOST_DEVICE struct error_sums sums_of_complex_pair(const double a[2], const double b[2],
                                                   const double gap[2]) {
    struct error_sums sums = {1, 0, 0, 0, 0, 0, 0, 0, 0, 0};
    sums.gap_scale = scale_for(gap[0] + gap[1]);
    sums.a_scale = (int16_t)scale_for(fabs(a[0]) + fabs(a[1]));
    sums.b_scale = (int16_t)scale_for(fabs(b[0]) + fabs(b[1]));
    for (int part = 0; part < 2; part++) {
        const double x = scaled_down(a[part], sums.a_scale), y = scaled_down(b[part], sums.b_scale);
        const double scaled = scaled_gap(a[part], b[part], gap[part], sums.gap_scale);
        sums.gap_squares += scaled * scaled;
        sums.a_squares += x * x;
        sums.b_squares += y * y;
        sums.products += x * y;
    }
    sums.gaps = sqrt(sums.gap_squares);
    return sums;
}

/* The steps between two finite floats of so many bytes. */
HOST_DEVICE uint64_t ulps_between(uint64_t a, uint64_t b, unsigned size) {
    const uint64_t sign = (uint64_t)1 << (8 * size - 1) % 64, x = a & ~sign, y = b & ~sign;
    return (a ^ b) & sign ? x + y : x > y ? x - y : y - x;
}

/* A vector loop may add up a few pairs with no scale, in f32 or in f64. It can trust such a sum of
 * squares, which a NaN or an infinity would have spoiled, unless this says otherwise. The sum of
 * the products follows from the two sides'. */
HOST_DEVICE bool f32_squares_are_safe(float squares, bool are_all_zero) {
    return (squares < 0x1p120F) & ((squares > 0x1p-100F) | are_all_zero);
}
HOST_DEVICE bool f64_squares_are_safe(double squares, bool are_all_zero) {
    return (squares < 0x1p800) & ((squares > 0x1p-800) | are_all_zero);
}

HOST_DEVICE double root_mean(double squares, int scale, uint64_t count) {
    return scaled_down(sqrt(squares / (double)count), -scale);
}

HOST_DEVICE void sums_report(const struct error_sums *sums, uniqd_result *out) {
    const double gap = sqrt(sums->gap_squares), a = sqrt(sums->a_squares),
                 b = sqrt(sums->b_squares);
    const double cosine = sums->products / a / b;
    out->finite = sums->pairs;
    out->max_ulps = sums->ulps_bound - 1;
    out->mean_abs = out->rmse = out->rel_l2 = out->cosine = out->input_rms = out->other_rms = NAN;
    if (!sums->pairs) return;
    out->mean_abs = scaled_down(sums->gaps / (double)sums->pairs, -sums->gap_scale);
    out->rmse = root_mean(sums->gap_squares, sums->gap_scale, sums->pairs);
    out->input_rms = root_mean(sums->a_squares, sums->a_scale, sums->pairs);
    out->other_rms = root_mean(sums->b_squares, sums->b_scale, sums->pairs);
    out->rel_l2 = gap == 0 ? 0 : scaled_down(gap / b, sums->b_scale - sums->gap_scale);
    if (a != 0 && b != 0) out->cosine = gap == 0 || cosine > 1 ? 1 : cosine < -1 ? -1 : cosine;
}

/* The reverse of sums_report(), to within rounding. */
HOST_DEVICE struct error_sums sums_of_result(const uniqd_result *result) {
    struct error_sums sums = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
    if (!result->finite) return sums;
    const double count = (double)result->finite;
    sums = sums_of_pair(result->input_rms, result->other_rms, result->rmse, true);
    sums.pairs = result->finite;
    sums.ulps_bound = result->max_ulps + 1;
    if (isinf(result->rmse)) sums.gap_squares = INFINITY;
    sums.gaps = scaled_down(result->mean_abs, sums.gap_scale) * count;
    sums.gap_squares *= count;
    sums.a_squares *= count;
    sums.b_squares *= count;
    sums.products *= isnan(result->cosine) ? 0 : result->cosine * count;
    return sums;
}
