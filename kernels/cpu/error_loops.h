/* Drops the flags of pairs that cannot change diff's largest errors, so that few are left to
 * reduce one by one. It is compiled for each instruction set. */
#pragma once

#include "kernels/cpu/compact_loops.h"
#include "kernels/passes/error_stats.h"

/* Reducing one pair by itself costs as much as filtering this many. */
enum { FILTERED_PER_SINGLE = 8 };

/* A bit for each of a word's pairs that has a NaN or would raise a maximum; unless `exactly`, also
 * for those that come near one. */
INLINE uint64_t filter_pairs(const char *a, const char *b, struct error_stats errors, bool exactly,
                             uniqd_type type, unsigned size) {
    uint64_t word = 0;
    for (uint64_t i = 0; i < WORD_BITS; i++) {
        const struct exact x = exact_of(load_number(a + i * size, size), type);
        const struct exact y = exact_of(load_number(b + i * size, size), type);
        const double absolute = distance(x, y), scale = fabs(y.real + y.residue);
        const bool matters = exactly ? !(absolute <= errors.absolute.value) |
                                           (relative_error(absolute, scale) > errors.relative.value)
                                     : !is_well_below(absolute, scale, &errors);
        word |= (uint64_t)matters << i;
    }
    return word;
}

INLINE bool are_many(uint64_t word) { return COUNT_BITS(word) * FILTERED_PER_SINGLE > WORD_BITS; }

/* Only a division drops the ties for the relative error, as of zeros against anything. */
INLINE uint64_t filter_word(uint64_t word, const char *a, const char *b,
                            const struct error_stats *errors, uniqd_type type, unsigned size) {
    for (unsigned at = 0; at < WORD_BITS * size; at += LINE_BYTES) {
        __builtin_prefetch(a + at + 2 * (size_t)BLOCK_BYTES);
        __builtin_prefetch(b + at + 2 * (size_t)BLOCK_BYTES);
    }
    word &= filter_pairs(a, b, *errors, false, type, size);
    return are_many(word) ? word & filter_pairs(a, b, *errors, true, type, size) : word;
}

/* For packed numbers of one type. */
INLINE void add_plain_errors(const struct slice *slice, const struct block *block,
                             struct error_stats *errors, uniqd_type type, unsigned size) {
    const char *a = (const char *)slice->a + block->start * size,
               *b = (const char *)slice->b + block->start * size;
    for (size_t start = 0; start < block->length; start += WORD_BITS) {
        uint64_t word = block->mask[start / WORD_BITS];
        if (are_many(word) && start + WORD_BITS <= block->length)
            word = filter_word(word, a + start * size, b + start * size, errors, type, size);
        for (; word; word &= word - 1)
            add_error_at(slice, block->start + start + LOWEST_BIT(word), type, type, errors);
    }
}

static void add_errors(const struct slice *slice, const struct block *block,
                       struct error_stats *out) {
    struct error_stats errors = *out; /* in registers */
    const bool is_plain = slice->a_type == slice->b_type && slice->a_stride == slice->b_stride &&
                          slice->a_stride == (int64_t)type_size(slice->a_type);
    for (size_t i = 0; i < block->length; i++)
        add_to_sums_at(slice, block->start + i, slice->a_type, slice->b_type, &errors.sums);
    switch (is_plain ? slice->a_type : UNIQD_NO_TYPE) {
#define AS_PLAIN_CASE(tag, number, name, bytes, ...)                                               \
    case number: add_plain_errors(slice, block, &errors, number, bytes); break;
        UNIQD_TYPES(AS_PLAIN_CASE)
    default:
        for (size_t start = 0; start < block->length; start += WORD_BITS)
            for (uint64_t word = block->mask[start / WORD_BITS]; word; word &= word - 1)
                add_error_at(slice, block->start + start + LOWEST_BIT(word), slice->a_type,
                             slice->b_type, &errors);
    }
    *out = errors;
}
