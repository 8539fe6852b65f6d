/* By how much two numbers differ, and the largest such errors. */
#pragma once

#include "kernels/passes/decode.h"
#include "kernels/passes/error_sums.h"

HOST_DEVICE struct error_stats no_errors(void) {
    const struct error_stats errors = {
        {-1, NO_HIT}, {-1, NO_HIT}, 0, {0, 0, 0, 0, 0, 0, 0, 0, 0, 0}};
    return errors;
}

HOST_DEVICE void argmax_update(struct argmax *peak, double size, uint64_t index) {
    if (size < peak->value || (size == peak->value && index > peak->index)) return;
    peak->value = size;
    peak->index = index;
}

/* A task merges in its caller's floating-point mode, which may read a subnormal as 0. Errors are -1
 * or from 0 up, so their bits have the same order. */
HOST_DEVICE void argmax_merge(struct argmax *total, const struct argmax *part) {
    int64_t held, offered;
    memcpy(&held, &total->value, sizeof held);
    memcpy(&offered, &part->value, sizeof offered);
    if (offered > held || (offered == held && part->index < total->index)) *total = *part;
}

HOST_DEVICE void errors_merge(struct error_stats *total, const struct error_stats *part) {
    argmax_merge(&total->absolute, &part->absolute);
    argmax_merge(&total->relative, &part->relative);
    total->nans += part->nans;
    sums_merge(&total->sums, part->sums);
}

/* A member's exact value: real + residue, where only a wide integer has a residue. */
struct exact {
    double real, residue;
};

HOST_DEVICE struct exact decode_exact(uint64_t bits, struct type_facts type) {
    const bool is_signed = type.kind == KIND_SIGNED;
    struct exact value = {0, 0};
    if (type.kind == KIND_BOOL) value.real = bits != 0;
    else if (type.kind == KIND_FLOAT && type.size == 8) memcpy(&value.real, &bits, sizeof bits);
    else if (type.kind == KIND_FLOAT) value.real = decode_float((uint32_t)bits, type);
    else if (type.size < 8 && !is_signed) value.real = (uint32_t)bits;
    else if (type.size < 8)
        value.real = type.size == 1 ? (int8_t)bits : type.size == 2 ? (int16_t)bits : (int32_t)bits;
    else {
        /* Either part is a double, and so is the difference of two like parts. */
        const uint64_t low = (bits + (is_signed ? 1ULL << 52 : 0)) >> 53 ? bits % 4096 : 0;
        value.real = is_signed ? (double)(int64_t)(bits - low) : (double)(bits - low);
        value.residue = (double)low;
    }
    return value;
}

HOST_DEVICE struct exact exact_of(uint64_t bits, unsigned type) {
#define AS_EXACT(tag, ...) RETURN_WITH_FACTS(decode_exact(bits, facts), __VA_ARGS__)
    const struct exact not_a_time = {NAN, 0};
    switch (type) {
    case UNIQD_TIME:
    case UNIQD_DURATION:
        return bits == NAT_BITS ? not_a_time : decode_exact(bits, facts_of(UNIQD_I64));
    default: UNIQD_TYPES(AS_EXACT)
    }
}

/* The sum of the two gaps, with the rounding error of the first put back, so it rounds as one. */
HOST_DEVICE double distance(struct exact a, struct exact b) {
    const double gap = a.real == b.real ? 0 : a.real - b.real, small_gap = a.residue - b.residue;
    if (small_gap == 0 || isinf(gap)) return fabs(gap);
    const double from_b = gap - a.real;
    return fabs(gap + (((a.real - (gap - from_b)) - (b.real + from_b)) + small_gap));
}

HOST_DEVICE double relative_error(double absolute, double scale) {
    return absolute == 0 || absolute == INFINITY ? absolute : absolute / scale;
}

/* Dividing is slow, and few come near a maximum. */
HOST_DEVICE bool is_well_below(double absolute, double scale, const struct error_stats *errors) {
    return absolute <= errors->absolute.value &&
           absolute * (1 + 0x1p-40) + 0x1p-1000 < errors->relative.value * scale;
}

/* Gives whether the pair has a NaN. Indices come in rising order, so a tie raises no maximum. */
HOST_DEVICE bool add_error(struct exact a, struct exact b, uint64_t index,
                           struct error_stats *errors) {
    const double absolute = distance(a, b), scale = fabs(b.real + b.residue);
    if (is_well_below(absolute, scale, errors)) return false;
    if (isnan(absolute)) return true;
    argmax_update(&errors->absolute, absolute, index);
    argmax_update(&errors->relative, relative_error(absolute, scale), index);
    return false;
}

HOST_DEVICE struct exact load_exact(const char *number, unsigned type) {
    return exact_of(load_number(number, (unsigned)facts_of(type).size), type);
}

HOST_DEVICE bool is_complex_type(unsigned type) {
#define OR_IS_TYPE(tag, number, ...) || type == (number)
    return false UNIQD_COMPLEX_TYPES(OR_IS_TYPE);
}

/* A number of any type, as a complex one. */
struct exact_parts {
    struct exact real, imaginary;
};

HOST_DEVICE struct exact_parts load_parts(const char *number, unsigned type) {
    const unsigned part = is_complex_type(type) ? facts_of(type).part : type;
    struct exact_parts value = {load_exact(number, part), {0, 0}};
    if (part != type) value.imaginary = load_exact(number + facts_of(part).size, part);
    return value;
}

/* NaN if any part is, even beside an infinity. */
HOST_DEVICE double complex_distance(struct exact_parts a, struct exact_parts b) {
    const double real = distance(a.real, b.real), imaginary = distance(a.imaginary, b.imaginary);
    return isnan(real + imaginary) ? real + imaginary : modulus(real, imaginary);
}

HOST_DEVICE bool add_complex_error(struct exact_parts a, struct exact_parts b, uint64_t index,
                                   struct error_stats *errors) {
    const double absolute = complex_distance(a, b), real = b.real.real + b.real.residue;
    if (isnan(absolute)) return true;
    /* Half of a finite number's modulus cannot overflow. */
    const double share = fabs(real) + fabs(b.imaginary.real) > 0x1p1023 ? 0.5 : 1;
    argmax_update(&errors->absolute, absolute, index);
    argmax_update(&errors->relative,
                  relative_error(absolute * share, modulus_times(real, b.imaginary.real, share)),
                  index);
    return false;
}

/* add_error() for the numbers at two addresses. As constants, the types save a branch for each. */
HOST_DEVICE bool add_error_between(const char *a, const char *b, unsigned a_type, unsigned b_type,
                                   uint64_t index, struct error_stats *errors) {
    if (is_complex_type(a_type) || is_complex_type(b_type))
        return add_complex_error(load_parts(a, a_type), load_parts(b, b_type), index, errors);
    return add_error(load_exact(a, a_type), load_exact(b, b_type), index, errors);
}

HOST_DEVICE void add_complex_to_sums(struct exact_parts a, struct exact_parts b,
                                     struct error_sums *sums) {
    const double x[2] = {a.real.real + a.real.residue, a.imaginary.real};
    const double y[2] = {b.real.real + b.real.residue, b.imaginary.real};
    const double gaps[2] = {distance(a.real, b.real), distance(a.imaginary, b.imaginary)};
    if (isfinite(x[0]) && isfinite(x[1]) && isfinite(y[0]) && isfinite(y[1]))
        sums_merge(sums, sums_of_complex_pair(x, y, gaps));
}

/* Adds a pair to the sums, whether or not it differs. */
HOST_DEVICE void add_to_sums(const char *a, const char *b, unsigned a_type, unsigned b_type,
                             struct error_sums *sums) {
    if (is_complex_type(a_type) || is_complex_type(b_type)) {
        add_complex_to_sums(load_parts(a, a_type), load_parts(b, b_type), sums);
        return;
    }
    const unsigned size = (unsigned)facts_of(a_type).size;
    const uint64_t a_bits = load_number(a, size);
    const uint64_t b_bits = load_number(b, (unsigned)facts_of(b_type).size);
    const struct exact x = exact_of(a_bits, a_type), y = exact_of(b_bits, b_type);
    if (!isfinite(x.real) || !isfinite(y.real)) return;
    struct error_sums pair = sums_of_pair(x.real + x.residue, y.real + y.residue, distance(x, y),
                                          a_type == UNIQD_F64 || b_type == UNIQD_F64);
    if (a_type == b_type && facts_of(a_type).kind == KIND_FLOAT)
        pair.ulps_bound = ulps_between(a_bits, b_bits, size) + 1;
    sums_merge(sums, pair);
}

/* The rest is for SINK_ERRORS. The types are the slice's; as constants, they save branches. */

HOST_DEVICE bool has_records(unsigned a_type, unsigned b_type) {
    return a_type == UNIQD_RECORD || b_type == UNIQD_RECORD;
}

/* A number is its element's only member. */
struct member_pair {
    struct member a, b;
};

HOST_DEVICE uint32_t member_pair_count(const struct slice *slice, unsigned a_type,
                                       unsigned b_type) {
    return has_records(a_type, b_type) ? slice->records.count : 1;
}

HOST_DEVICE struct member_pair member_pair_at(const struct slice *slice, uint32_t i,
                                              unsigned a_type, unsigned b_type) {
    struct member_pair pair = {{0, (uint16_t)a_type, 0}, {0, (uint16_t)b_type, 0}};
    if (has_records(a_type, b_type)) {
        pair.a = slice->records.members[i];
        pair.b = slice->records.members[slice->records.count + i];
    }
    return pair;
}

/* By its flag. NaT needs none, since it reads as a NaN. */
HOST_DEVICE bool is_flagged_missing(const char *element, struct member member) {
    return member.flag && element[member.flag - 1];
}

HOST_DEVICE bool pair_is_missing(const char *a, const char *b, struct member_pair pair) {
    return is_flagged_missing(a, pair.a) || is_flagged_missing(b, pair.b);
}

/* For a pair of elements that differ. A record counts once among the NaNs. */
HOST_DEVICE void add_error_at(const struct slice *slice, uint64_t index, unsigned a_type,
                              unsigned b_type, struct error_stats *errors) {
    const char *a = (const char *)slice->a + (int64_t)index * slice->a_stride;
    const char *b = (const char *)slice->b + (int64_t)index * slice->b_stride;
    bool has_nan = false;
    for (uint32_t i = 0; i < member_pair_count(slice, a_type, b_type); i++) {
        const struct member_pair pair = member_pair_at(slice, i, a_type, b_type);
        if (pair_is_missing(a, b, pair)) has_nan = true;
        else if (pair.a.type != UNIQD_TEXT)
            has_nan |= add_error_between(a + pair.a.offset, b + pair.b.offset, pair.a.type,
                                         pair.b.type, index, errors);
    }
    errors->nans += has_nan;
}

/* For every pair of elements. */
HOST_DEVICE void add_to_sums_at(const struct slice *slice, uint64_t index, unsigned a_type,
                                unsigned b_type, struct error_sums *sums) {
    if (has_records(a_type, b_type) && !slice->records.has_numbers) return;
    const char *a = (const char *)slice->a + (int64_t)index * slice->a_stride;
    const char *b = (const char *)slice->b + (int64_t)index * slice->b_stride;
    for (uint32_t i = 0; i < member_pair_count(slice, a_type, b_type); i++) {
        const struct member_pair pair = member_pair_at(slice, i, a_type, b_type);
        if (pair.a.type == UNIQD_TEXT || pair_is_missing(a, b, pair)) continue;
        add_to_sums(a + pair.a.offset, b + pair.b.offset, pair.a.type, pair.b.type, sums);
    }
}
