/* Drops the marks of pairs that cannot change diff's largest errors, so that few are left to weigh
 * one by one. It is compiled for each instruction set. */
#pragma once

#include "kernels/cpu/gather_loops.h"
#include "kernels/passes/errors.h"

/* Weighing one pair by itself costs as much as sifting this many. */
enum { SIFTED_PER_SINGLE = 8 };

/* A bit for each of a word's pairs that has a NaN or would raise a peak. */
INLINE uint64_t sift_word(const char *a, const char *b, const struct errors *errors,
                          uniqd_type type, unsigned size) {
    for (unsigned at = 0; at < WORD_BITS * size; at += LINE_BYTES) {
        __builtin_prefetch(a + at + 2 * BLOCK_BYTES);
        __builtin_prefetch(b + at + 2 * BLOCK_BYTES);
    }
    uint64_t word = 0;
    for (uint64_t i = 0; i < WORD_BITS; i++) {
        const struct exact x = exact_of(load_number(a + i * size, size), type);
        const struct exact y = exact_of(load_number(b + i * size, size), type);
        const double absolute = distance(x, y);
        const double relative = relative_error(absolute, fabs(y.real + y.residue));
        word |=
            (uint64_t)(!(absolute <= errors->absolute.size) | (relative > errors->relative.size))
            << i;
    }
    return word;
}

INLINE void weigh_plain(const struct pass *pass, const struct marked_chunk *chunk,
                        const uint64_t *words, struct errors *errors, uniqd_type type,
                        unsigned size) {
    const char *a = element_of(&pass->errors.a, chunk->start - pass->start);
    const char *b = element_of(&pass->errors.b, chunk->start - pass->start);
    for (size_t start = 0; start < chunk->length; start += WORD_BITS) {
        uint64_t word = *words++;
        if (COUNT_BITS(word) * SIFTED_PER_SINGLE > WORD_BITS && start + WORD_BITS <= chunk->length)
            word &= sift_word(a + start * size, b + start * size, errors, type, size);
        for (; word; word &= word - 1) {
            const size_t place = start + LOWEST_BIT(word);
            errors->nans += weigh_pair(exact_of(load_number(a + place * size, size), type),
                                       exact_of(load_number(b + place * size, size), type),
                                       chunk->start + place, errors);
        }
    }
}

/* weigh_chunk() for one thread. The chunk needs no places. */
static void weigh_marked(const struct pass *pass, const struct marked_chunk *chunk,
                         const uint64_t *words, struct errors *out) {
    struct errors errors = *out; /* in registers */
    switch (pass->errors.plain_type) {
#define AS_WEIGHING(tag, number, name, bytes, kind)                                                \
    case number: weigh_plain(pass, chunk, words, &errors, number, bytes); break;
        UNIQD_TYPES(AS_WEIGHING)
    default:
        for (size_t start = 0; start < chunk->length; start += WORD_BITS)
            for (uint64_t word = *words++; word; word &= word - 1)
                weigh_element(pass, chunk->start + start + LOWEST_BIT(word), &errors);
    }
    *out = errors;
}
