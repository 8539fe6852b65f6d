/* Turns numbers of any real type and stride into packed f32 or f64, so that one loop serves every
 * pair of types. It is compiled for each instruction set. */
#pragma once

#include "kernels/cpu/loops.h"
#include "kernels/passes/error_stats.h"

/* What is decoded and added up at a time. */
enum { TILE_BYTES = 64 * VECTOR_BYTES };

/* How a tile holds its numbers exactly. A residue is that of struct exact. */
enum tile_form { AS_F32, AS_F64, AS_F64_AND_RESIDUE };

INLINE unsigned form_width(enum tile_form form) { return form == AS_F32 ? 4 : 8; }

INLINE enum tile_form narrowest_form(struct type_facts type) {
    if (type.kind == KIND_FLOAT) return type.size < 8 ? AS_F32 : AS_F64;
    return type.size < 4 ? AS_F32 : type.size < 8 ? AS_F64 : AS_F64_AND_RESIDUE;
}

struct strided_numbers {
    const char *data;
    int64_t stride;
    unsigned type, size;
    int flag; /* how far from each number its flag is; 0 with none */
};

INLINE bool may_be_missing(struct strided_numbers numbers) {
    return numbers.flag || TYPE_IS_TIME(numbers.type);
}

INLINE bool is_flagged_at(struct strided_numbers numbers, size_t i) {
    return numbers.flag && numbers.data[(int64_t)i * numbers.stride + numbers.flag];
}

/* The pointers are to the buffers, or to the array where that needs no change. */
struct tile {
    const char *bits, *values;
    _Alignas(LINE_BYTES) char packed[TILE_BYTES], decoded[TILE_BYTES], residues[TILE_BYTES];
};

INLINE struct exact exact_in(const struct tile *tile, size_t i, enum tile_form form) {
    if (form == AS_F32) return (struct exact){AT(const float, tile->values + 4 * i), 0};
    return (struct exact){AT(const double, tile->values + 8 * i),
                          form == AS_F64 ? 0 : AT(const double, tile->residues + 8 * i)};
}

INLINE void gather_width(char *restrict to, struct strided_numbers from, size_t length,
                         unsigned width) {
    for (size_t i = 0; i < length; i++)
        memcpy(to + i * width, from.data + (int64_t)i * from.stride, width);
}

static void gather(char *to, struct strided_numbers from, size_t length) {
    if (from.stride == from.size) memcpy(to, from.data, length * from.size);
    else if (from.size == 1) gather_width(to, from, length, 1);
    else if (from.size == 2) gather_width(to, from, length, 2);
    else if (from.size == 4) gather_width(to, from, length, 4);
    else gather_width(to, from, length, 8);
}

/* An fp8 goes by way of an f16 with the same bits of exponent and fraction. */
INLINE void decode_by_f16(char *restrict to, const char *restrict from, size_t length,
                          struct type_facts type) {
    uint16_t halves[TILE_BYTES / 4];
    for (size_t i = 0; type.size == 1 && i < length; i++) {
        const uint16_t bits = (uint8_t)from[i], size = bits & 0x7f;
        const uint16_t special = size > (uint16_t)type.max_finite ? 0x7c00 : 0;
        halves[i] = (uint16_t)((bits ^ size) << 8 | size << (10 - type.fraction_bits) | special);
    }
    const char *source = type.size == 1 ? (const char *)halves : from;
    const float rebias = (float)(1 << (15 - type.bias) % 16);
#pragma GCC unroll 4
    for (size_t i = 0; i < length; i += VECTOR_BYTES / 4)
        AT(floats, to + 4 * i) = (floats)load_f16(source + 2 * i) * rebias;
}

INLINE void decode_as(struct tile *tile, size_t length, enum tile_form form,
                      struct type_facts type) {
    const char *restrict from = tile->bits;
    char *restrict to = tile->decoded, *restrict residues = tile->residues;
    if (form < narrowest_form(type)) __builtin_unreachable();
    if (form == AS_F64_AND_RESIDUE && narrowest_form(type) != form) memset(residues, 0, 8 * length);
    tile->values = type.kind == KIND_FLOAT && type.size == form_width(form) ? from : to;
    if (tile->values == from) return;
    if (form == AS_F32 && type.kind == KIND_FLOAT && type.bias <= 15) {
        decode_by_f16(to, from, length, type);
    } else if (form == AS_F32) {
        for (size_t i = 0; i < length; i++)
            AT(float, to + 4 * i) =
                (float)decode_exact(load_number(from + i * type.size, type.size), type).real;
    } else {
        for (size_t i = 0; i < length; i++) {
            const struct exact value =
                decode_exact(load_number(from + i * type.size, type.size), type);
            AT(double, to + 8 * i) = value.real;
            if (narrowest_form(type) == AS_F64_AND_RESIDUE)
                AT(double, residues + 8 * i) = value.residue;
        }
    }
}

/* All ones is a NaN in every float type. */
INLINE void mark_width(char *restrict to, struct strided_numbers from, size_t length,
                       unsigned width) {
    for (size_t i = 0; i < length; i++)
        store_number(to + i * width, width,
                     load_number(to + i * width, width) | -(uint64_t)is_flagged_at(from, i));
}

/* Turns the packed floats that stand for missing numbers into NaNs. */
static void mark_missing(char *restrict to, unsigned width, struct strided_numbers from,
                         const char *restrict bits, size_t length) {
    if (!from.flag)
        for (size_t i = 0; i < length; i++)
            AT(uint64_t, to + 8 * i) |= -(uint64_t)(AT(const uint64_t, bits + 8 * i) == NAT_BITS);
    else if (width == 8) mark_width(to, from, length, 8);
    else if (width == 4) mark_width(to, from, length, 4);
    else mark_width(to, from, length, width);
}

/* A missing number becomes a NaN. Zeros follow the numbers up to `padded`, a multiple of WORD_BITS.
 */
static void decode_tile(struct tile *tile, struct strided_numbers from, size_t length,
                        size_t padded, enum tile_form form) {
    const bool is_float = type_kind(from.type) == KIND_FLOAT;
    tile->bits = from.data;
    if (from.stride != from.size || length != padded || from.flag) {
        gather(tile->packed, from, length);
        memset(tile->packed + length * from.size, 0, (padded - length) * from.size);
        tile->bits = tile->packed;
    }
    /* A float's bits are read again, for its ulps. */
    if (from.flag && is_float) mark_missing(tile->packed, from.size, from, NULL, length);
    switch (TYPE_IS_TIME(from.type) ? UNIQD_I64 : from.type) {
#define AS_DECODE_CASE(tag, number, ...)                                                           \
    case number:                                                                                   \
        decode_as(tile, padded / WORD_BITS * WORD_BITS, form,                                      \
                  (struct type_facts)TYPE_FACTS(__VA_ARGS__));                                     \
        break;
    default: UNIQD_TYPES(AS_DECODE_CASE)
    }
    if (may_be_missing(from) && !is_float)
        mark_missing(tile->decoded, form_width(form), from, tile->bits, length);
}
