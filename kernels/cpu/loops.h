/* The loops of isa.h, written once over the primitives of the file that includes this one:
 *
 *     lane_mask                     a truth for each lane, with the operators & | ^ ~
 *     equal(), greater()            compare signed lanes
 *     lane_mask_bits()              a bit for each lane, and none above them
 *     group_lanes(), keep_group()   pack a group's flagged elements; may store the whole group
 *     store_uncached(), store_fence()
 *     multiply_add(), IS_FUSED      on lanes of f32 or f64, and whether it rounds only once
 *     load_f16()                    widens to lanes of f32
 */
#pragma once

#include "kernels/cpu/isa.h"
#include "proto/util/base.h"

/* The predicates of slice.h, each in the polarity that takes the fewest instructions. */
enum check {
    IS_VALUE,
    IS_OUTSIDE,
    IS_OUTSIDE_FLIPPED,
    SAME_BITS,
    OTHER_TRUTH,
    SAME_FLOAT,
    SAME_FLOAT_OR_NANS,
};

INLINE bool takes_one(enum check check) { return check < SAME_BITS; }

struct constants {
    vector value, flip, low, span, magnitude, nan_above;
};

INLINE uint64_t top_bit(unsigned width) { return UINT64_C(1) << (8 * width - 1); }

INLINE struct constants constants_of(const struct predicate *predicate, unsigned width) {
    const struct range range = predicate->range;
    const uint64_t top = top_bit(width);
    /* Moving both sides by the top bit lets a signed comparison order unsigned numbers. */
    return (struct constants){
        .value = splat(range.low & top ? range.low ^ range.flip : range.low, width),
        .flip = splat(range.flip, width),
        .low = splat(range.low ^ top, width),
        .span = splat(range.span ^ top, width),
        .magnitude = splat(top - 1, width),
        .nan_above = splat(predicate->difference.nan_above, width)};
}

INLINE lane_mask check_one(enum check check, const struct constants *k, vector x, unsigned width) {
    if (check == IS_VALUE) return equal(x, k->value, width);
    if (check == IS_OUTSIDE_FLIPPED) x ^= lanes_negative(x, width) & k->flip;
    return greater(subtract(x, k->low, width), k->span, width);
}

/* Floats are compared as integers, so that a caller's flush-to-zero mode changes no answer. */
INLINE lane_mask check_two(enum check check, const struct constants *k, vector x, vector y,
                           unsigned width) {
    const vector zero = {0};
    if (check == SAME_BITS) return equal(x, y, width);
    if (check == OTHER_TRUTH) return equal(x, zero, width) ^ equal(y, zero, width);
    /* A subtraction's sign bit tells whether x is not zero, so that signs count, or is a NaN. */
    const vector size = x & k->magnitude;
    const vector differing = (x ^ y) & (subtract(zero, size, width) | k->magnitude);
    const vector x_is_nan = subtract(k->nan_above, size, width);
    if (check == SAME_FLOAT) return equal(differing | (x_is_nan & ~k->magnitude), zero, width);
    const vector y_is_nan = subtract(k->nan_above, y & k->magnitude, width);
    return equal(differing, zero, width) | greater(zero, x_is_nan & y_is_nan, width);
}

/* Keeps memory busy while the sink works. Past the end of an array it is an idle hint. */
INLINE void prefetch_next_block(enum check check, const char *a, const char *b) {
    __builtin_prefetch(a + BLOCK_BYTES);
    if (!takes_one(check)) __builtin_prefetch(b + BLOCK_BYTES);
}

__attribute__((noinline)) static size_t invert_and_count(uint64_t *mask, size_t words,
                                                         uint64_t invert) {
    size_t count = 0;
    for (size_t i = 0; i < words; i++) count += (size_t)__builtin_popcountll(mask[i] ^= invert);
    return count;
}

/* Each chunk of a word goes straight to memory, which costs less than joining them. */
INLINE void check_word(enum check check, const struct constants *k, const char *a, const char *b,
                       char *word, unsigned width) {
    const unsigned part_bits = VECTOR_BYTES / width < 8 ? 8 : VECTOR_BYTES / width;
    uint64_t part = 0;
#pragma GCC unroll 32
    for (unsigned at = 0; at < WORD_BITS * width; at += VECTOR_BYTES) {
        if (at % LINE_BYTES == 0) prefetch_next_block(check, a + at, b + at);
        const lane_mask holds = takes_one(check)
                                    ? check_one(check, k, load(a + at), width)
                                    : check_two(check, k, load(a + at), load(b + at), width);
        const unsigned lane = at / width, end = (at + VECTOR_BYTES) / width;
        part |= lane_mask_bits(holds, width) << lane % part_bits;
        if (end % part_bits) continue;
        memcpy(word + (end - part_bits) / 8, &part, part_bits / 8);
        part = 0;
    }
}

INLINE size_t evaluate_words(enum check check, const struct predicate *predicate, const char *a,
                             const char *b, size_t words, uint64_t *mask, unsigned width) {
    const struct constants k = constants_of(predicate, width);
    for (size_t i = 0; i < words; i++) {
        const size_t at = i * WORD_BITS * width;
        check_word(check, &k, a + at, b + at, (char *)&mask[i], width);
    }
    const bool is_opposite = check != IS_VALUE && check != OTHER_TRUTH;
    return invert_and_count(mask, words, predicate->negate != is_opposite ? UINT64_MAX : 0);
}

INLINE size_t evaluate_width(const struct predicate *predicate, const char *a, const char *b,
                             size_t words, uint64_t *mask, unsigned width) {
#define EVALUATE_WITH(check) evaluate_words(check, predicate, a, b, words, mask, width)
    if (predicate->source == SOURCE_ELEMENT) {
        if (!predicate->range.span) return EVALUATE_WITH(IS_VALUE);
        /* A flip moves only negative keys, and leaves them negative. */
        const struct range range = predicate->range;
        const bool has_negatives =
            (range.low | range.span | (range.low + range.span)) & top_bit(width);
        return range.flip && has_negatives ? EVALUATE_WITH(IS_OUTSIDE_FLIPPED)
                                           : EVALUATE_WITH(IS_OUTSIDE);
    }
    if (predicate->difference.kind == DIFFERENT_BITS) return EVALUATE_WITH(SAME_BITS);
    if (width == 1 && predicate->difference.kind == DIFFERENT_TRUTH)
        return EVALUATE_WITH(OTHER_TRUTH);
    return predicate->difference.nans_equal ? EVALUATE_WITH(SAME_FLOAT_OR_NANS)
                                            : EVALUATE_WITH(SAME_FLOAT);
}

static size_t evaluate(const struct predicate *predicate, const char *a, const char *b,
                       size_t words, uint64_t *mask) {
#define EVALUATE_WIDTH(bits) evaluate_width(predicate, a, b, words, mask, (bits) / 8)
    RETURN_BY_WIDTH(predicate->width, EVALUATE_WIDTH)
}

static size_t count_flags(const uint64_t *mask, size_t words) {
    size_t count = 0;
    for (size_t i = 0; i < words; i++) count += (size_t)__builtin_popcountll(mask[i]);
    return count;
}

/* Moving one element by itself, with the branch that it mispredicts, costs this many groups. */
enum { GROUPS_PER_SINGLE = 8 };

/* What is left to compress. */
struct compress_input {
    const char *from;
    const uint64_t *mask;
    size_t whole_words;
};

/* Gives where the kept elements end. May store a whole word of elements. */
INLINE char *keep_word(char *to, const char *from, uint64_t word, unsigned width) {
    const unsigned lanes = group_lanes(width);
#pragma GCC unroll 16
    for (size_t lane = 0; lane < WORD_BITS; lane += lanes) {
        const uint64_t bits = word >> lane & UINT64_MAX >> (WORD_BITS - lanes);
        keep_group(to, from + lane * width, bits, width);
        to += (size_t)__builtin_popcountll(bits) * width;
    }
    return to;
}

/* Consumes words until `to` reaches `enough`, and gives where it then is. */
INLINE char *keep_by_groups(char *to, const char *enough, struct compress_input *input,
                            unsigned width) {
    for (; to < enough && input->whole_words; input->whole_words--) {
        to = keep_word(to, input->from, *input->mask++, width);
        input->from += (size_t)WORD_BITS * width;
    }
    return to;
}

INLINE void keep_singly(char *to, const char *end, struct compress_input input, unsigned width) {
    for (; to < end; input.from += (size_t)WORD_BITS * width)
        for (uint64_t word = *input.mask++; word && to < end; word &= word - 1, to += width)
            memmove(to, input.from + (size_t)__builtin_ctzll(word) * width, width);
}

INLINE void compress_width(char *to, size_t count, const char *from, size_t length,
                           const uint64_t *mask, unsigned width) {
    struct compress_input input = {from, mask, length / WORD_BITS};
    const size_t word_bytes = (size_t)WORD_BITS * width;
    const char *const end = to + count * width;
    if (count * GROUPS_PER_SINGLE >= length / group_lanes(width)) {
        /* Later results cover what a group stores in excess. The last ones go by way of a copy. */
        if (count > WORD_BITS) to = keep_by_groups(to, end - word_bytes, &input, width);
        char last[2 * WORD_BITS * MAX_WIDTH];
        const char *enough = last + MIN((size_t)(end - to), word_bytes);
        const char *reached = keep_by_groups(last, enough, &input, width);
        to = mempcpy(to, last, (size_t)(MIN(reached, enough) - last));
    }
    keep_singly(to, end, input, width);
}

/* Writes the first `count` elements whose bits are set, and no other byte. The mask has at least
 * that many, and none past the length. `to` is apart from `from`, or not after it. */
static void compress(char *to, size_t count, const char *from, size_t length, unsigned width,
                     const uint64_t *mask) {
    switch (width) {
    case 1: compress_width(to, count, from, length, mask, 1); break;
    case 2: compress_width(to, count, from, length, mask, 2); break;
    case 4: compress_width(to, count, from, length, mask, 4); break;
    default: compress_width(to, count, from, length, mask, 8);
    }
}

static void stream(char *to, const char *from, size_t bytes) {
    const size_t head = MIN(-(uintptr_t)to % LINE_BYTES, bytes);
    const size_t tail = bytes - (bytes - head) % LINE_BYTES;
    memcpy(to, from, head);
    for (size_t at = head; at < tail; at += VECTOR_BYTES) store_uncached(to + at, load(from + at));
    memcpy(to + tail, from + tail, bytes - tail);
    store_fence();
}
