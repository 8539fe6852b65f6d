/* Keys: unsigned numbers that are ordered, and equal, as distinct's elements are. C and CUDA. */
#pragma once

#include "kernels/backend/host_device.h"

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* The position in the output of a value that is left out. An inverse has it as -1. */
#define NO_POSITION UINT32_MAX
HOST_DEVICE uint64_t widen_position(uint32_t position) { return (uint64_t)(position + 1) - 1; }

enum field_kind {
    FIELD_INTEGER,
    FIELD_TRUTH,
    FIELD_TIME,       /* NaT is last */
    FIELD_FLOAT,      /* the zeros are one value, and so are the NaNs */
    FIELD_FLOAT_BITS, /* -0 before +0, and after +inf the NaNs by their bits */
};

/* One member of an element. Its ordinal is its rank among all the values of its type, and its key
 * is that less the lowest ordinal in the input. */
struct key_field {
    uint64_t sign;      /* the sign bit; 0 for a type without one */
    uint64_t nan_above; /* see struct type_facts */
    uint64_t low, span;
    uint16_t offset;
    uint8_t width, kind;
    uint8_t bits, shift; /* where its key lies in a word's */
    bool has_missing;    /* a time, or the flag of a value, whose last ordinal counts as a NaN */
};

enum { WORD_FIELDS = 8 };

/* Neighbouring fields whose keys fit in one, perhaps under the number of the element's row. */
struct key_word {
    struct key_field fields[WORD_FIELDS];
    uint32_t field_count;
    uint32_t bits, row_shift;
    bool has_row;
    bool nans_differ;
};

HOST_DEVICE uint64_t nan_ordinal(const struct key_field *field) { return 2 * field->nan_above + 2; }

HOST_DEVICE bool is_nan_ordinal(const struct key_field *field, uint64_t ordinal) {
    if (field->kind == FIELD_FLOAT) return ordinal == nan_ordinal(field);
    return field->has_missing && ordinal == (field->kind == FIELD_TIME ? UINT64_MAX : 1);
}

/* The lowest number is 0, -0 is nan_above, and +0 is one more. A negative NaN is its own bits,
 * which follow the ordinal of the last positive one. */
HOST_DEVICE uint64_t ordinal_of(const struct key_field *field, uint64_t bits) {
    if (field->kind == FIELD_INTEGER) return bits ^ field->sign;
    if (field->kind == FIELD_TRUTH) return bits != 0;
    if (field->kind == FIELD_TIME) return (bits ^ field->sign) - 1;
    const uint64_t nan_above = field->nan_above, magnitude = bits & ~field->sign;
    const uint64_t number = bits == magnitude ? nan_above + 1 + magnitude : nan_above - magnitude;
    if (field->kind == FIELD_FLOAT_BITS) return bits > (field->sign | nan_above) ? bits : number;
    return magnitude > nan_above ? nan_ordinal(field) : number + (bits == field->sign);
}

HOST_DEVICE uint64_t plain_nan(const struct key_field *field) {
    return field->nan_above | field->nan_above >> 1;
}

/* Of the values that share an ordinal, the usual one: +0, the plain quiet NaN, or 1 for true. */
HOST_DEVICE uint64_t value_of(const struct key_field *field, uint64_t ordinal) {
    if (field->kind == FIELD_INTEGER || field->kind == FIELD_TRUTH) return ordinal ^ field->sign;
    if (field->kind == FIELD_TIME) return (ordinal + 1) ^ field->sign;
    const uint64_t nan_above = field->nan_above;
    if (field->kind == FIELD_FLOAT && ordinal == nan_ordinal(field)) return plain_nan(field);
    if (ordinal > (field->sign | nan_above)) return ordinal;
    return ordinal > nan_above ? ordinal - nan_above - 1 : field->sign | (nan_above - ordinal);
}

/* Whether value_of() would give another value back. */
HOST_DEVICE bool is_unusual(const struct key_field *field, uint64_t bits) {
    if (field->kind != FIELD_FLOAT) return field->kind == FIELD_TRUTH && bits > 1;
    const bool is_nan = (bits & ~field->sign) > field->nan_above;
    return (bits == field->sign) | (is_nan & (bits != plain_nan(field)));
}

/* Clamped, because the input may have changed since its range was taken. */
HOST_DEVICE uint64_t field_key(const struct key_field *field, uint64_t bits) {
    return lesser(ordinal_of(field, bits) - field->low, field->span);
}

/* Without the row. */
HOST_DEVICE uint64_t word_key(const struct key_word *word, const char *element) {
    uint64_t key = 0;
    for (const struct key_field *field = word->fields; field < word->fields + word->field_count;
         field++)
        key |= field_key(field, load_number(element + field->offset, field->width)) << field->shift;
    return key;
}

HOST_DEVICE uint64_t ordinal_in(const struct key_field *field, uint64_t key) {
    const uint64_t mask = field->bits ? UINT64_MAX >> (64 - field->bits) : 0;
    return field->low + (key >> field->shift & mask);
}

HOST_DEVICE bool key_has_nan(const struct key_word *word, uint64_t key) {
    for (const struct key_field *field = word->fields; field < word->fields + word->field_count;
         field++)
        if (is_nan_ordinal(field, ordinal_in(field, key))) return true;
    return false;
}
