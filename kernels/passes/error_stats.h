/* By how much two numbers differ, and the largest such errors. */
#pragma once

#include <uniqd/types.h>

#include "kernels/backend/host_device.h"
#include "kernels/backend/slice.h"

HOST_DEVICE struct error_stats no_errors(void) {
    const struct error_stats errors = {{-1, NO_HIT}, {-1, NO_HIT}, 0};
    return errors;
}

HOST_DEVICE void argmax_update(struct argmax *peak, double size, uint64_t index) {
    if (size < peak->value || (size == peak->value && index > peak->index)) return;
    peak->value = size;
    peak->index = index;
}

/* A task merges in its caller's floating-point mode, which may read a subnormal as 0. Sizes are -1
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
}

/* A member's exact value: real + residue, where only a wide integer has a residue. */
struct exact {
    double real, residue;
};

HOST_DEVICE double from_f32(uint64_t bits) {
    const uint32_t word = (uint32_t)bits;
    float value;
    memcpy(&value, &word, sizeof value);
    return value;
}

HOST_DEVICE double from_f16(uint64_t bits) {
    const uint64_t widened = (bits & 0x8000) << 16 | (bits & 0x7fff) << 13;
    return (bits & 0x7c00) == 0x7c00 ? from_f32(widened | 0x7f800000) : from_f32(widened) * 0x1p112;
}

HOST_DEVICE unsigned size_of(unsigned type) {
#define AS_SIZE(tag, number, name, bytes, kind) type == (number) ? (bytes):
    return UNIQD_TYPES(AS_SIZE) 0;
}

HOST_DEVICE struct exact exact_of(uint64_t bits, unsigned type) {
    struct exact value = {0, 0};
    switch (type) {
    case UNIQD_BOOL: value.real = bits != 0; break;
    case UNIQD_I8: value.real = (int8_t)bits; break;
    case UNIQD_I16: value.real = (int16_t)bits; break;
    case UNIQD_I32: value.real = (int32_t)bits; break;
    case UNIQD_F16: value.real = from_f16(bits); break;
    case UNIQD_BF16: value.real = from_f32(bits << 16); break;
    case UNIQD_F32: value.real = from_f32(bits); break;
    case UNIQD_F64: memcpy(&value.real, &bits, sizeof bits); break;
    default: {
        const bool is_signed = type == UNIQD_I64;
        /* Either part is a double, and so is the difference of two like parts. */
        const uint64_t low = (bits + (is_signed ? 1ULL << 52 : 0)) >> 53 ? bits % 4096 : 0;
        value.real = is_signed ? (double)(int64_t)(bits - low) : (double)(bits - low);
        value.residue = (double)low;
    }
    }
    return value;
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

/* Dividing is slow, and few come near a peak. */
HOST_DEVICE bool is_well_below(double absolute, double scale, const struct error_stats *errors) {
    return absolute <= errors->absolute.value &&
           absolute * (1 + 0x1p-40) + 0x1p-1000 < errors->relative.value * scale;
}

/* Gives whether the pair has a NaN. Indices come in rising order, so a tie raises no peak. */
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
    return exact_of(load_number(number, size_of(type)), type);
}

/* For SINK_ERRORS. The types are the slice's; as constants, they spare a choice for each element.
 */
HOST_DEVICE void add_error_at(const struct slice *slice, uint64_t index, unsigned a_type,
                              unsigned b_type, struct error_stats *errors) {
    errors->nans +=
        add_error(load_exact((const char *)slice->a + (int64_t)index * slice->a_stride, a_type),
                  load_exact((const char *)slice->b + (int64_t)index * slice->b_stride, b_type),
                  index, errors);
}
