/* A slice goes block by block: the test marks a block's elements, and the sink reads the mask. */
#include "kernels/cpu/scan.h"

#include <string.h>

#include "kernels/cpu/fold.h"
#include "kernels/expr/program.h"
#include "proto/base.h"

struct block {
    uint64_t start; /* within the slice */
    size_t length;
    size_t count; /* of set bits */
    uint64_t mask[BLOCK_BYTES / WORD_BITS];
};

static const char *element_at(const struct slice *slice, uint64_t index) {
    return (const char *)slice->a +
           (int64_t)index * (slice->test.program ? slice->a_stride : slice->test.width);
}

/* What element `index` of a is compared with; itself, where the test takes one element. */
static const char *partner_at(const struct slice *slice, uint64_t index) {
    if (slice->test.source != SOURCE_PAIR)
        return element_at(slice, index - (slice->test.source == SOURCE_NEIGHBOURS));
    return (const char *)slice->b +
           (int64_t)index * (slice->test.program ? slice->b_stride : slice->test.width);
}

struct slice slice_part(const struct slice *slice, uint64_t start, uint64_t length) {
    struct slice part = *slice;
    part.length = MIN(length, slice->length - start);
    part.a = element_at(slice, start);
    if (slice->test.source == SOURCE_PAIR) part.b = partner_at(slice, start);
    if (slice->sink == SINK_MARK) part.out = (uint64_t *)slice->out + start / WORD_BITS;
    part.has_previous |= start > 0;
    return part;
}

/* Less than a word is tested in a copy, so that no load reaches outside the slice. */
static uint64_t mark_few(const struct isa *isa, const struct test *test, const char *elements,
                         const char *partners, size_t length) {
    _Alignas(LINE_BYTES) char a[WORD_BITS * MAX_WIDTH] = {0}, b[WORD_BITS * MAX_WIDTH] = {0};
    memcpy(a, elements, length * test->width);
    memcpy(b, partners, length * test->width);
    uint64_t word;
    isa->mark(test, a, b, 1, &word);
    return word & ((UINT64_C(1) << length) - 1);
}

/* Runs a precompiled test over so many numbers from an element on, and counts the marks. */
static size_t mark_numbers(const struct isa *isa, const struct test *test,
                           const struct slice *slice, uint64_t start, size_t length,
                           uint64_t *mask) {
    const char *a = element_at(slice, start), *b = partner_at(slice, start);
    const size_t words = length / WORD_BITS;
    const size_t count = isa->mark(test, a, b, words, mask);
    if (length % WORD_BITS == 0) return count;
    if (words) {
        /* The last word's worth of numbers overlaps the word before, and needs no copy. */
        const size_t last = (length - WORD_BITS) * test->width;
        isa->mark(test, a + last, b + last, 1, &mask[words]);
        mask[words] >>= WORD_BITS - length % WORD_BITS;
    } else mask[0] = mark_few(isa, test, a, b, length);
    return count + (size_t)__builtin_popcountll(mask[words]);
}

static void mark_by_parts(const struct isa *isa, const struct slice *slice,
                          const struct by_parts *parts, struct block *block) {
    const size_t word_bytes = (size_t)WORD_BITS * parts->count * parts->test.width;
    block->length = MIN(slice->length - block->start, WORD_BITS * MAX(BLOCK_BYTES / word_bytes, 1));
    const size_t numbers = block->length * parts->count;
    uint64_t differing[COUNT_OF(block->mask) + 1];
    differing[divide_up(numbers, WORD_BITS)] = 0;
    if (mark_numbers(isa, &parts->test, slice, block->start, numbers, differing))
        fold_marks(differing, parts->count, block->length, block->mask);
    else memset(block->mask, 0, divide_up(block->length, WORD_BITS) * sizeof *block->mask);
}

static void interpret(const struct slice *slice, struct block *block) {
    const struct test *test = &slice->test;
    const char *element = element_at(slice, block->start),
               *partner = partner_at(slice, block->start);
    block->length = MIN(slice->length - block->start, BLOCK_BYTES);
    if (test->source == SOURCE_PAIR)
        program_mark(test->program, element, slice->a_stride, partner, slice->b_stride,
                     block->length, block->mask);
    else
        program_mark(test->program, partner, slice->a_stride, element, slice->a_stride,
                     block->length, block->mask);
}

static void mark_by_program(const struct isa *isa, const struct slice *slice, struct block *block) {
    const struct test *test = &slice->test;
    const struct by_parts *parts = program_by_parts(test->program);
    if (parts->count) mark_by_parts(isa, slice, parts, block);
    else interpret(slice, block);
    block->count = 0;
    for (size_t word = 0; word * WORD_BITS < block->length; word++) {
        const size_t bits = MIN(block->length - word * WORD_BITS, WORD_BITS);
        if (test->negate) block->mask[word] ^= UINT64_MAX >> (WORD_BITS - bits);
        block->count += (size_t)__builtin_popcountll(block->mask[word]);
    }
}

static void mark_block(const struct isa *isa, const struct slice *slice, struct block *block) {
    const uint64_t start = block->start;
    if (slice->test.source == SOURCE_NEIGHBOURS && !start && !slice->has_previous) {
        block->length = 1;
        block->count = block->mask[0] = !slice->test.negate;
        return;
    }
    if (slice->test.program) {
        mark_by_program(isa, slice, block);
        return;
    }
    block->length = MIN(slice->length - start, BLOCK_BYTES / slice->test.width);
    block->count = mark_numbers(isa, &slice->test, slice, start, block->length, block->mask);
}

static uint64_t first_marked(const struct block *block) {
    size_t word = 0;
    while (!block->mask[word]) word++;
    return block->start + word * WORD_BITS + (uint64_t)__builtin_ctzll(block->mask[word]);
}

/* In place, the next block's a[-1] is reached only if nothing was dropped, so it never changes. */
static void gather_marked(const struct isa *isa, const struct slice *slice,
                          const struct block *block, uint64_t offset) {
    if (offset >= slice->capacity) return;
    const unsigned width = slice->test.width;
    const size_t count = MIN(block->count, slice->capacity - offset);
    const char *from = element_at(slice, block->start);
    char *to = (char *)slice->out + offset * width;
    if (block->count < block->length)
        isa->compress(to, count, from, block->length, width, block->mask);
    else if (to != from) memmove(to, from, count * width);
}

/* After an element with no neighbour, blocks start one bit into a word. */
static void store_marks(const struct slice *slice, const struct block *block) {
    uint64_t *out = (uint64_t *)slice->out + block->start / WORD_BITS;
    const unsigned shift = block->start % WORD_BITS;
    const size_t words = divide_up(block->length, WORD_BITS);
    if (!shift) memcpy(out, block->mask, words * sizeof *out);
    for (size_t word = 0; shift && word < words; word++) {
        const uint64_t carried = block->mask[word] >> (WORD_BITS - shift);
        out[word] |= block->mask[word] << shift;
        if (carried) out[word + 1] = carried;
    }
}

struct summary scan(const struct isa *isa, const struct slice *slice) {
    struct summary summary = {.first = NO_HIT};
    struct block block;
    for (block.start = 0; block.start < slice->length; block.start += block.length) {
        mark_block(isa, slice, &block);
        if (!block.count) continue;
        if (slice->sink == SINK_FIRST) return (struct summary){.first = first_marked(&block)};
        if (slice->sink == SINK_GATHER) gather_marked(isa, slice, &block, summary.count);
        if (slice->sink == SINK_MARK) store_marks(slice, &block);
        summary.count += block.count;
    }
    return summary;
}
