/* By how much the marked elements of two arrays differ. */
#pragma once

#include "kernels/passes/emit.h"

/* A member's exact value: real + residue, where only a wide integer has a residue. */
struct exact {
    double real, residue;
};

EVERYWHERE double from_f32(uint64_t bits) {
    const uint32_t word = (uint32_t)bits;
    float value;
    memcpy(&value, &word, sizeof value);
    return value;
}

EVERYWHERE double from_f16(uint64_t bits) {
    const uint64_t widened = (bits & 0x8000) << 16 | (bits & 0x7fff) << 13;
    return (bits & 0x7c00) == 0x7c00 ? from_f32(widened | 0x7f800000) : from_f32(widened) * 0x1p112;
}

EVERYWHERE struct exact load_exact(const char *element, struct member member) {
    const char *at = element + member.offset;
    struct exact value = {0, 0};
    switch (member.type) {
    case UNIQD_BOOL: value.real = *at != 0; break;
    case UNIQD_I8: value.real = (int8_t)*at; break;
    case UNIQD_U8: value.real = (uint8_t)*at; break;
    case UNIQD_I16: value.real = (int16_t)load_number(at, 2); break;
    case UNIQD_U16: value.real = (uint16_t)load_number(at, 2); break;
    case UNIQD_I32: value.real = (int32_t)load_number(at, 4); break;
    case UNIQD_U32: value.real = (uint32_t)load_number(at, 4); break;
    case UNIQD_F16: value.real = from_f16(load_number(at, 2)); break;
    case UNIQD_BF16: value.real = from_f32(load_number(at, 2) << 16); break;
    case UNIQD_F32: value.real = from_f32(load_number(at, 4)); break;
    default: {
        const uint64_t bits = load_number(at, 8);
        const bool is_signed = member.type == UNIQD_I64;
        /* Either part is a double, and so is the difference of two like parts. */
        const uint64_t low = (bits + (is_signed ? 1ULL << 52 : 0)) >> 53 ? bits % 4096 : 0;
        if (member.type == UNIQD_F64) {
            memcpy(&value.real, &bits, sizeof bits);
        } else {
            value.real = is_signed ? (double)(int64_t)(bits - low) : (double)(bits - low);
            value.residue = (double)low;
        }
    }
    }
    return value;
}

/* The sum of the two gaps, with the rounding error of the first put back, so it rounds as one. */
EVERYWHERE double distance(struct exact a, struct exact b) {
    const double gap = a.real == b.real ? 0 : a.real - b.real, small_gap = a.residue - b.residue;
    if (small_gap == 0 || isinf(gap)) return fabs(gap);
    const double from_b = gap - a.real;
    return fabs(gap + (((a.real - (gap - from_b)) - (b.real + from_b)) + small_gap));
}

EVERYWHERE void weigh_element(const struct pass *pass, uint64_t index, struct errors *errors) {
    const char *in_a = element_of(&pass->errors.a, index - pass->start);
    const char *in_b = element_of(&pass->errors.b, index - pass->start);
    bool has_nan = false;
    for (unsigned i = 0; i < pass->errors.member_count; i++) {
        const struct exact a = load_exact(in_a, pass->errors.a_members[i]);
        const struct exact b = load_exact(in_b, pass->errors.b_members[i]);
        const double absolute = distance(a, b), scale = fabs(b.real + b.residue);
        has_nan |= isnan(absolute);
        if (isnan(absolute)) continue;
        raise_peak(&errors->absolute, absolute, index);
        /* Dividing is slow, and few come near the peak. */
        if (absolute * (1 + 0x1p-40) + 0x1p-1000 < errors->relative.size * scale && !isinf(scale))
            continue;
        raise_peak(&errors->relative,
                   absolute == 0 || isinf(absolute) ? absolute : absolute / scale, index);
    }
    errors->nans += has_nan;
}

EVERYWHERE void weigh_chunk(const struct pass *pass, const struct marked_chunk *chunk,
                            struct errors *errors) {
    FOR_MY_SHARE(i, chunk, chunk->count)
    weigh_element(pass, chunk->start + chunk->places[i], errors);
}
