/* Reading keys of any width, by numbers or by words. C and CUDA. */
#pragma once

#include "kernels/backend/hash_pass.h"
#include "kernels/passes/chunk.h"
#include "kernels/passes/decode.h"
#include "kernels/passes/ranks.h"

/* How a loop reads keys. It passes constants, so that the compiler drops the other cases. */
struct key_access {
    unsigned width;            /* if not 0, a key is one aligned number of this size, with no row */
    unsigned lane, lane_count; /* a key's numbers are shared among so many lanes: 1, or a warp */
    bool by_words;             /* it must be set to hash keys that have plain_bytes */
};

#ifdef __CUDA_ARCH__
#define ANY_LANE(access, truth) ((access).lane_count > 1 ? __any_sync(~0U, truth) : (truth))
#define FROM_LANE_0(access, value) ((access).lane_count > 1 ? __shfl_sync(~0U, value, 0) : (value))
#define UNROLLED_BY_4 _Pragma("unroll 4")
#else
#define UNROLLED_BY_4
#define ANY_LANE(access, truth) (truth)
#define FROM_LANE_0(access, value) (value)
#endif

/* With the whole range of the type. */
HOST_DEVICE struct key_field field_of(struct member member, bool bitwise) {
    const struct type_facts type = facts_of(member.type);
    const uint64_t top_bit = (uint64_t)1 << (8 * type.size - 1) % 64;
    struct key_field field = {0};
    field.sign = type.kind == KIND_SIGNED || type.kind == KIND_FLOAT ? top_bit : 0;
    field.span = 2 * top_bit - 1;
    field.offset = member.offset;
    field.width = (uint8_t)type.size;
    if (type.kind == KIND_FLOAT) {
        field.kind = bitwise ? FIELD_FLOAT_BITS : FIELD_FLOAT;
        field.nan_above = type.nan_above;
        if (!bitwise) field.span = nan_ordinal(&field);
    } else if ((type.kind == KIND_BOOL && !bitwise) || member.type == UNIQD_MISSING) {
        field.kind = FIELD_TRUTH;
        field.span = 1;
    } else if (TYPE_IS_TIME(member.type)) {
        field.kind = FIELD_TIME;
    }
    field.has_missing = member.type == UNIQD_MISSING || TYPE_IS_TIME(member.type);
    return field;
}

/* The width for struct key_access. */
HOST_DEVICE unsigned plain_width(const struct hash_pass *pass, const struct key_source *source) {
    const struct reader *from = &source->elements;
    const uint64_t addresses = (uintptr_t)from->data | (uint64_t)from->stride;
    const bool is_number =
        source->part_count == 1 && from->size == source->field.width && !source->rows.count;
    return is_number && !(addresses % from->size) && !pass->by_value && pass->rows.count < 2
               ? from->size
               : 0;
}

HOST_DEVICE unsigned probing_width(const struct hash_pass *pass) {
    return plain_width(pass, &pass->keys) & plain_width(pass, &pass->probes);
}

/* A key's elements: one, or a row. */
struct key_view {
    const char *data;
    uint64_t length;
};

HOST_DEVICE struct key_view key_at(const struct key_source *source, uint64_t index,
                                   struct key_access access) {
    struct key_view key = {element_of(&source->elements, index), 1};
    if (access.width || !source->rows.count) return key;
    const uint64_t start = row_start(&source->rows, index);
    key.data = element_of(&source->elements, start);
    key.length = row_start(&source->rows, index + 1) - start;
    return key;
}

/* How many words or numbers are read of a key of so many elements. */
HOST_DEVICE uint64_t reads_for(const struct key_source *source, uint64_t length) {
    return source->plain_bytes ? (length * source->elements.size + 7) / 8
                               : length * source->part_count;
}

/* Eight of a key's plain bytes, with zeros past its end. It has at least one of them. */
HOST_DEVICE uint64_t word_of(const struct key_source *source, struct key_view key, uint64_t which) {
    const char *from = key.data + 8 * which;
    const unsigned count = (unsigned)lesser(key.length * source->elements.size - 8 * which, 8);
    uint64_t word = 0;
#ifdef __CUDA_ARCH__
    /* An aligned word that has one of the key's bytes cannot fault. */
    const unsigned skipped = (uintptr_t)from % 8;
    word = AT(const uint64_t, from - skipped) >> 8 * skipped;
    if (skipped + count > 8) word |= AT(const uint64_t, from - skipped + 8) << (64 - 8 * skipped);
#else
    /* A branch on the key's own length could not be predicted. */
    if ((uint64_t)(from - source->elements.data) + 8 <= source->plain_bytes)
        word = AT(const uint64_t, from);
    else
        for (unsigned i = 0; i < count; i++) word |= (uint64_t)(uint8_t)from[i] << 8 * i;
#endif
    return word & UINT64_MAX >> (64 - 8 * count);
}

/* How many of a key's words are whole and can be loaded as they are, which is faster. */
HOST_DEVICE uint64_t simple_words(const struct key_source *source, struct key_view key,
                                  struct key_access access) {
#ifdef __CUDA_ARCH__
    if (access.lane_count == 1 || (uintptr_t)key.data % 8) return 0;
#endif
    const uint64_t words = key.length * source->elements.size / 8;
    return words < 8 ? 0 : words;
}

/* One number of a key. Two are equal if their values and scales are. */
struct key_number {
    uint64_t value;
    uint32_t scale, width;
    bool is_nan;
};

/* The same for every type that can hold it: its magnitude from the highest bit down, and its
 * exponent and sign. Integer arithmetic is exact in any floating-point mode. */
HOST_DEVICE struct key_number number_by_value(uint64_t bits, struct type_facts type) {
    enum { UNIT_EXPONENT = 1200, INFINITE_EXPONENT = 4000 };
    const uint64_t sign = (uint64_t)1 << (8 * type.size - 1) % 64;
    const bool is_negative = bits & sign && (type.kind == KIND_SIGNED || type.kind == KIND_FLOAT);
    uint64_t magnitude = type.kind == KIND_BOOL ? bits != 0 : bits;
    uint32_t exponent = UNIT_EXPONENT;
    struct key_number number = {0, 0, (uint32_t)type.size, false};
    if (type.kind == KIND_SIGNED && is_negative) magnitude = 2 * sign - bits;
    if (type.kind == KIND_FLOAT) {
        const uint64_t rest = bits & ~sign, one = (uint64_t)1 << type.fraction_bits;
        const uint32_t field = (uint32_t)(rest >> type.fraction_bits);
        number.scale = number.is_nan = rest > type.nan_above;
        magnitude = number.is_nan ? 0 : rest % one + (field ? one : 0);
        exponent += (field ? field : 1) - (uint32_t)(type.bias + type.fraction_bits);
        if (rest > type.max_finite) exponent = INFINITE_EXPONENT - (uint32_t)type.fraction_bits;
    }
    if (!magnitude) return number;
    number.value = magnitude << (63 - HIGHEST_BIT(magnitude));
    number.scale = 2 * (exponent + HIGHEST_BIT(magnitude)) + is_negative;
    return number;
}

HOST_DEVICE struct key_number number_by_ordinal(const struct key_field *field, uint64_t bits) {
    const uint64_t ordinal = ordinal_of(field, bits);
    const struct key_number number = {ordinal, 0, field->width, is_nan_ordinal(field, ordinal)};
    return number;
}

HOST_DEVICE struct key_number read_number(const struct hash_pass *pass, const char *from,
                                          const struct key_field *field, unsigned type) {
    const uint64_t bits = load_number(from, field->width);
    if (!pass->by_value) return number_by_ordinal(field, bits);
    const struct key_number missing = {0, 1, field->width, true};
    const bool is_missing = field->has_missing && number_by_ordinal(field, bits).is_nan;
    return is_missing ? missing : number_by_value(bits, facts_of(type));
}

/* A complex number with a NaN is that NaN and 0, as a real NaN is. If NaNs differ, they keep
 * NumPy's order: x + NaN i by x, and then NaN + y i by y. */
HOST_DEVICE struct key_number read_part(const struct hash_pass *pass, const char *element,
                                        struct key_part part) {
    const struct member member = {part.offset, part.type, 0};
    const struct key_field field = field_of(member, pass->bitwise);
    const struct key_number zero = {0, 0, field.width, false};
    if (part.role == PART_ZERO) return zero;
    const char *from = element + part.offset;
    struct key_number own = read_number(pass, from, &field, part.type);
    if (part.role == PART_WHOLE) return own;
    const bool is_real = part.role == PART_REAL;
    const struct key_number other =
        read_number(pass, is_real ? from + field.width : from - field.width, &field, part.type);
    if (is_real) {
        own.value += own.is_nan && pass->nans_differ;
        return other.is_nan && !own.is_nan ? other : own;
    }
    if (!own.is_nan && !other.is_nan) return own;
    if (!pass->nans_differ) return zero;
    return other.is_nan ? own : other;
}

HOST_DEVICE struct key_number number_of(const struct hash_pass *pass,
                                        const struct key_source *source, struct key_view key,
                                        uint64_t which, struct key_access access) {
    const struct key_field *field = &source->field;
    if (access.width) return number_by_ordinal(field, load_aligned(key.data, access.width));
    if (access.by_words)
        return number_by_ordinal(field, load_number(key.data + which * field->width, field->width));
    const uint32_t count = source->part_count, size = source->elements.size;
    const bool has_gaps = source->parts || count * field->width != size;
    const uint64_t skipped = has_gaps && which >= count ? which / count : 0;
    const char *element = key.data + skipped * size;
    which -= skipped * count;
    if (source->parts) return read_part(pass, element, source->parts[which]);
    return read_number(pass, element + field->offset + which * field->width, field, source->type);
}
