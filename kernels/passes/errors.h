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

EVERYWHERE unsigned size_of(unsigned type) {
#define AS_SIZE(tag, number, name, bytes, kind) type == (number) ? (bytes):
    return UNIQD_TYPES(AS_SIZE) 0;
}

EVERYWHERE struct exact exact_of(uint64_t bits, unsigned type) {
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
EVERYWHERE double distance(struct exact a, struct exact b) {
    const double gap = a.real == b.real ? 0 : a.real - b.real, small_gap = a.residue - b.residue;
    if (small_gap == 0 || isinf(gap)) return fabs(gap);
    const double from_b = gap - a.real;
    return fabs(gap + (((a.real - (gap - from_b)) - (b.real + from_b)) + small_gap));
}

EVERYWHERE double relative_error(double absolute, double scale) {
    return absolute == 0 || absolute == INFINITY ? absolute : absolute / scale;
}

/* Gives whether the pair has a NaN. Indices come in rising order, so a tie raises no peak. */
EVERYWHERE bool weigh_pair(struct exact a, struct exact b, uint64_t index, struct errors *errors) {
    const double absolute = distance(a, b), scale = fabs(b.real + b.residue);
    /* Dividing is slow, and few come near a peak. */
    if (absolute <= errors->absolute.size &&
        absolute * (1 + 0x1p-40) + 0x1p-1000 < errors->relative.size * scale)
        return false;
    if (isnan(absolute)) return true;
    raise_peak(&errors->absolute, absolute, index);
    raise_peak(&errors->relative, relative_error(absolute, scale), index);
    return false;
}

EVERYWHERE struct exact load_exact(const char *element, struct member member) {
    return exact_of(load_number(element + member.offset, size_of(member.type)), member.type);
}

EVERYWHERE void weigh_element(const struct pass *pass, uint64_t index, struct errors *errors) {
    const char *a = element_of(&pass->errors.a, index - pass->start);
    const char *b = element_of(&pass->errors.b, index - pass->start);
    bool has_nan = false;
    for (unsigned i = 0; i < pass->errors.member_count; i++)
        has_nan |= weigh_pair(load_exact(a, pass->errors.a_members[i]),
                              load_exact(b, pass->errors.b_members[i]), index, errors);
    errors->nans += has_nan;
}

/* The same for packed, aligned numbers of one type, given as a constant. */
#define WEIGH_ALL(T, type)                                                                         \
    for (unsigned first = chunk->member; first < chunk->count;                                     \
         first += LOADS_AHEAD * chunk->crew) {                                                     \
        T as[LOADS_AHEAD], bs[LOADS_AHEAD];                                                        \
        UNROLLED for (unsigned n = 0; n < LOADS_AHEAD; n++) {                                      \
            const unsigned place =                                                                 \
                chunk->places[lesser(first + n * chunk->crew, chunk->count - 1)];                  \
            as[n] = AT(const T, a + place * sizeof(T));                                            \
            bs[n] = AT(const T, b + place * sizeof(T));                                            \
        }                                                                                          \
        UNROLLED for (unsigned n = 0, i = first; n < LOADS_AHEAD;                                  \
                      n++, i += chunk->crew) if (i < chunk->count) errors->nans +=                 \
            weigh_pair(exact_of(as[n], type), exact_of(bs[n], type),                               \
                       chunk->start + chunk->places[i], errors);                                   \
    }

EVERYWHERE void weigh_chunk(const struct pass *pass, const struct marked_chunk *chunk,
                            struct errors *errors) {
    if (!chunk->count) return;
    const char *a = element_of(&pass->errors.a, chunk->start - pass->start);
    const char *b = element_of(&pass->errors.b, chunk->start - pass->start);
    switch (pass->errors.plain_type) {
    case UNIQD_F16: WEIGH_ALL(uint16_t, UNIQD_F16) break;
    case UNIQD_BF16: WEIGH_ALL(uint16_t, UNIQD_BF16) break;
    case UNIQD_F32: WEIGH_ALL(uint32_t, UNIQD_F32) break;
    case UNIQD_F64: WEIGH_ALL(uint64_t, UNIQD_F64) break;
    default:
        FOR_MY_SHARE(i, chunk, chunk->count)
        weigh_element(pass, chunk->start + chunk->places[i], errors);
    }
}
