/* Adds up a diff's sums over two tiles, and finds where a pair may have a new largest error. It is
 * compiled for each instruction set. */
#pragma once

#include "kernels/cpu/decode_loops.h"

/* A lane adds up a group of 8 pairs, and then the 8 groups of a tile. So few roundings keep a sum
 * in f32 within 1e-6. A group is whole words, so it is longer where vectors are short. */
enum { MAX_GROUP_LENGTH = MAX(8 * VECTOR_BYTES / 4, WORD_BITS) };

INLINE size_t group_length(enum tile_form form) {
    return form == AS_F32 ? MAX_GROUP_LENGTH : WORD_BITS;
}

enum { GAPS, GAP_SQUARES, A_SQUARES, B_SQUARES, PRODUCTS, SUM_COUNT };

struct tile_sums {
    double sums[SUM_COUNT];
    uint64_t not_finite; /* pairs that are left out; in f32 they spoil the sums instead */
    unsigned candidates; /* a bit for each group that may have a NaN or raise a maximum */
};

/* What a pair must exceed to be a candidate. */
struct thresholds {
    vector absolute, relative;
    vector inexact; /* in f32, a gap may be rounded if this times it exceeds |b| */
};

/* Rounds down, but for a number that is negative. */
INLINE vector splat_float(double number, unsigned width) {
    if (width == 8) return (vector)((doubles){0} + number);
    const float nearest = (float)number;
    return subtract((vector)((floats){0} + nearest), splat(nearest > number, 4), 4);
}

INLINE vector magnitude(vector x, unsigned width) { return x & splat(top_bit(width) - 1, width); }

INLINE bool has_negative(vector x, unsigned width) {
    return lane_mask_bits(greater((vector){0}, x, width), width);
}

INLINE double sum_of_lanes(vector x, unsigned width) {
    typedef float four_floats __attribute__((vector_size(16)));
    typedef double four_doubles __attribute__((vector_size(32)));
    if (width == 8) {
        double sum = 0;
        for (unsigned i = 0; i < VECTOR_BYTES / 8; i++) sum += ((doubles)x)[i];
        return sum;
    }
    four_doubles sums = {0};
    for (unsigned at = 0; at < VECTOR_BYTES; at += sizeof(four_floats))
        sums += __builtin_convertvector(AT(four_floats, (char *)&x + at), four_doubles);
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

/* Negative where gap > ratio * size. Unless fused, also where rounding leaves that in doubt. */
INLINE vector ratio_margin(vector gap, vector size, vector ratio, unsigned width) {
    if (IS_FUSED) return multiply_add(ratio, size, negated(gap, width), width);
    return FLOAT_LANES(gap, >=, FLOAT_LANES(ratio, *, size, width), width) &
           FLOAT_LANES(gap, >, (vector){0}, width);
}

struct group_sums {
    vector sums[SUM_COUNT];
    vector absolute_margins, relative_margins; /* only their signs count */
    vector not_finite;
};

INLINE void add_vector(struct group_sums *group, const struct thresholds *limits, vector a,
                       vector b, vector residues, enum tile_form form) {
    const unsigned width = form_width(form);
    if (form != AS_F32) {
        const vector infinity = splat_float(INFINITY, width);
        const vector finite = FLOAT_LANES(magnitude(a, width), <, infinity, width) &
                              FLOAT_LANES(magnitude(b, width), <, infinity, width);
        a &= finite;
        b &= finite;
        residues &= finite;
        group->not_finite -= ~finite;
        group->absolute_margins |= ~finite;
    }
    vector gap = FLOAT_LANES(a, -, b, width);
    if (form == AS_F64_AND_RESIDUE) gap = FLOAT_LANES(gap, +, residues, width);
    gap = magnitude(gap, width);
    vector *sums = group->sums;
    sums[GAPS] = FLOAT_LANES(sums[GAPS], +, gap, width);
    sums[GAP_SQUARES] = multiply_add(gap, gap, sums[GAP_SQUARES], width);
    sums[A_SQUARES] = multiply_add(a, a, sums[A_SQUARES], width);
    sums[B_SQUARES] = multiply_add(b, b, sums[B_SQUARES], width);
    sums[PRODUCTS] = multiply_add(a, b, sums[PRODUCTS], width);

    /* The gap of two near floats is exact, so ties, which are common, are no candidates. Any other
     * is rounded up. */
    const vector size = magnitude(b, width);
    if (form == AS_F32) {
        const vector is_far = multiply_add(negated(limits->inexact, 4), gap, size, 4);
        gap = (vector)(UNSIGNED(32, gap) + (UNSIGNED(32, is_far) >> 31));
    }
    group->absolute_margins |= FLOAT_LANES(limits->absolute, -, gap, width);
    group->relative_margins |= ratio_margin(gap, size, limits->relative, width);
}

/* The lines that a loop asks for while it computes, so that memory is never idle. */
struct lookahead {
    const char *a, *b;
    int64_t a_stride, b_stride;
};

INLINE struct tile_sums sum_tiles(const struct tile *a, const struct tile *b, size_t length,
                                  const struct error_stats *errors, bool are_integers,
                                  struct lookahead next, enum tile_form form) {
    const unsigned width = form_width(form), lanes = VECTOR_BYTES / width;
    const struct thresholds limits = {splat_float(errors->absolute.value, width),
                                      splat_float(errors->relative.value, width),
                                      splat_float(are_integers ? 0 : 4, width)};
    const vector relative_can_rise = splat(-(uint64_t)(errors->relative.value < INFINITY), 8);
    const char *a_values = a->values, *b_values = b->values;
    struct tile_sums out = {0};
    struct group_sums all = {0};
    for (size_t start = 0; start < length; start += group_length(form)) {
        struct group_sums group = {.not_finite = all.not_finite};
#pragma GCC unroll 2
        for (size_t i = 0; i < group_length(form); i += lanes) {
            const size_t at = (start + i) * width;
            __builtin_prefetch(next.a, 0, 2);
            __builtin_prefetch(next.b, 0, 2);
            next.a += next.a_stride * lanes;
            next.b += next.b_stride * lanes;
            const vector residues =
                form == AS_F64_AND_RESIDUE
                    ? FLOAT_LANES(load(a->residues + at), -, load(b->residues + at), width)
                    : (vector){0};
            add_vector(&group, &limits, load(a_values + at), load(b_values + at), residues, form);
        }
#pragma GCC unroll 8
        for (int sum = 0; sum < SUM_COUNT; sum++)
            all.sums[sum] = FLOAT_LANES(all.sums[sum], +, group.sums[sum], width);
        all.not_finite = group.not_finite;
        const vector margins =
            group.absolute_margins | (group.relative_margins & relative_can_rise);
        /* With residues, the gap above is not the exact one. */
        const bool is_candidate = form == AS_F64_AND_RESIDUE || has_negative(margins, width);
        out.candidates |= (unsigned)is_candidate << start / group_length(form);
    }
#pragma GCC unroll 8
    for (int sum = 0; sum < SUM_COUNT; sum++) out.sums[sum] = sum_of_lanes(all.sums[sum], width);
    for (unsigned i = 0; i < VECTOR_BYTES / 8; i++) out.not_finite += (uint64_t)all.not_finite[i];
    return out;
}

INLINE bool is_all_zero(const struct tile *tile, size_t length, unsigned width) {
    vector any = {0};
    for (size_t at = 0; at < length * width; at += VECTOR_BYTES) any |= load(tile->values + at);
    return !lane_mask_bits(greater(magnitude(any, width), (vector){0}, width), width);
}

INLINE bool squares_are_safe(double squares, bool are_all_zero, unsigned width) {
    return width == 4 ? f32_squares_are_safe((float)squares, are_all_zero)
                      : f64_squares_are_safe(squares, are_all_zero);
}

INLINE bool sums_are_safe(const double *sums, const struct tile *a, const struct tile *b,
                          size_t length, unsigned width) {
    return squares_are_safe(sums[GAP_SQUARES], sums[GAPS] == 0, width) &&
           squares_are_safe(sums[A_SQUARES], sums[A_SQUARES] == 0 && is_all_zero(a, length, width),
                            width) &&
           squares_are_safe(sums[B_SQUARES], sums[B_SQUARES] == 0 && is_all_zero(b, length, width),
                            width);
}

/* The largest ulps_between() of the finite pairs, in lanes as narrow as the numbers. */
static uint64_t max_ulps(const char *a, const char *b, size_t length,
                         const struct type_facts *type) {
#define MAX_ULPS(bits)                                                                             \
    __extension__({                                                                                \
        typedef int##bits##_t lane;                                                                \
        const lane max_finite = (lane)type->max_finite;                                            \
        uint##bits##_t most = 0;                                                                   \
        for (size_t i = 0; i < length / WORD_BITS * WORD_BITS; i++) {                              \
            const lane x = AT(const lane, a + i * sizeof x), y = AT(const lane, b + i * sizeof y); \
            const lane x_size = x & INT##bits##_MAX, y_size = y & INT##bits##_MAX;                 \
            const lane high = MAX(x_size, y_size), low = MIN(x_size, y_size);                      \
            const lane opposite = (lane)(x ^ y) < 0 ? -1 : 0, finite = high > max_finite ? 0 : -1; \
            const uint##bits##_t steps =                                                           \
                ((uint##bits##_t)high + opposite - (low ^ opposite)) & finite;                     \
            most = MAX(most, steps);                                                               \
        }                                                                                          \
        most;                                                                                      \
    })
    RETURN_BY_WIDTH(type->size, MAX_ULPS)
}
