/* A slice goes block by block: the predicate flags the elements, and the sink reads the mask. */
#include "kernels/cpu/serial.h"

#include <string.h>

#include "kernels/expr/interpret.h"
#include "kernels/passes/emit.h"
#include "proto/util/base.h"

struct reader slice_input(const struct slice *slice) {
    const struct predicate *predicate = &slice->predicate;
    if (!predicate->program) return (struct reader){slice->a, predicate->width, predicate->width};
    return (struct reader){slice->a, slice->a_stride, program_facts(predicate->program).a_size};
}

static const char *slice_element(const struct slice *slice, uint64_t index) {
    return (const char *)slice->a +
           (int64_t)index * (slice->predicate.program ? slice->a_stride : slice->predicate.width);
}

/* What element `index` of a is compared with; itself, where the predicate takes one element. */
static const char *partner_at(const struct slice *slice, uint64_t index) {
    if (slice->predicate.source != SOURCE_PAIR)
        return slice_element(slice, index - (slice->predicate.source == SOURCE_NEIGHBOURS));
    return (const char *)slice->b +
           (int64_t)index * (slice->predicate.program ? slice->b_stride : slice->predicate.width);
}

struct slice slice_part(const struct slice *slice, uint64_t start, uint64_t length) {
    struct slice part = *slice;
    part.length = MIN(length, slice->length - start);
    part.a = slice_element(slice, start);
    if (slice->predicate.source == SOURCE_PAIR) part.b = partner_at(slice, start);
    if (stores_flags(slice)) part.out = (uint64_t *)slice->out + start / WORD_BITS;
    part.has_previous |= start > 0;
    part.aux.start += start;
    if (!slice->aux.row_length) return part;
    const uint32_t rows = rows_before(&slice->aux, (int64_t)start);
    part.aux.first_row += rows;
    part.aux.first_row_start =
        (uint32_t)MIN((uint64_t)start_of_row(&slice->aux, rows) - start, UINT32_MAX);
    return part;
}

/* Less than a word is evaluated in a copy, so that no load reaches outside the slice. */
static uint64_t evaluate_few(const struct isa *isa, const struct predicate *predicate,
                             const char *elements, const char *partners, size_t length) {
    _Alignas(LINE_BYTES) char a[WORD_BITS * MAX_WIDTH] = {0}, b[WORD_BITS * MAX_WIDTH] = {0};
    memcpy(a, elements, length * predicate->width);
    memcpy(b, partners, length * predicate->width);
    uint64_t word;
    isa->evaluate(predicate, a, b, 1, &word);
    return word & ((UINT64_C(1) << length) - 1);
}

/* Runs a precompiled predicate over so many numbers from an element on, and counts the flags. */
static size_t evaluate_numbers(const struct isa *isa, const struct predicate *predicate,
                               const struct slice *slice, uint64_t start, size_t length,
                               uint64_t *mask) {
    const char *a = slice_element(slice, start), *b = partner_at(slice, start);
    const size_t words = length / WORD_BITS;
    const size_t count = isa->evaluate(predicate, a, b, words, mask);
    if (length % WORD_BITS == 0) return count;
    if (words) {
        /* The last word's worth of numbers overlaps the word before, and needs no copy. */
        const size_t last = (length - WORD_BITS) * predicate->width;
        isa->evaluate(predicate, a + last, b + last, 1, &mask[words]);
        mask[words] >>= WORD_BITS - length % WORD_BITS;
    } else mask[0] = evaluate_few(isa, predicate, a, b, length);
    return count + isa->count(&mask[words], 1);
}

static void evaluate_by_parts(const struct isa *isa, const struct slice *slice,
                              const struct by_parts *parts, struct block *block) {
    const size_t word_bytes = (size_t)WORD_BITS * parts->count * parts->predicate.width;
    block->length = MIN(block->length, WORD_BITS * MAX(BLOCK_BYTES / word_bytes, 1));
    const size_t numbers = block->length * parts->count;
    uint64_t differing[COUNT_OF(block->mask) + 1];
    differing[divide_up(numbers, WORD_BITS)] = 0;
    if (evaluate_numbers(isa, &parts->predicate, slice, block->start, numbers, differing))
        isa->fold(differing, parts->count, block->length, block->mask);
    else memset(block->mask, 0, divide_up(block->length, WORD_BITS) * sizeof *block->mask);
}

static void interpret(const struct slice *slice, struct block *block) {
    const struct predicate *predicate = &slice->predicate;
    const char *element = slice_element(slice, block->start),
               *partner = partner_at(slice, block->start);
    const bool is_pair = predicate->source == SOURCE_PAIR; /* else the partner comes first */
    program_evaluate(widest_vectors(), predicate->program, is_pair ? element : partner,
                     slice->a_stride, is_pair ? partner : element,
                     is_pair ? slice->b_stride : slice->a_stride, block->length, block->mask);
}

static void evaluate_program(const struct isa *isa, const struct slice *slice,
                             struct block *block) {
    const struct predicate *predicate = &slice->predicate;
    const struct by_parts *parts = &predicate->program->by_parts;
    if (parts->count) evaluate_by_parts(isa, slice, parts, block);
    else interpret(slice, block);
    const size_t words = divide_up(block->length, WORD_BITS);
    for (size_t word = 0; predicate->negate && word < words; word++)
        block->mask[word] ^=
            UINT64_MAX >> (WORD_BITS - MIN(block->length - word * WORD_BITS, WORD_BITS));
    block->count = isa->count(block->mask, words);
}

/* A sink that reads no element, or an input that a cache holds, needs no short blocks. */
static size_t block_bytes(const struct slice *slice) {
    const bool reads_flags_only = slice->sink != SINK_COMPACT && slice->sink != SINK_ERRORS;
    return reads_flags_only || slice->length * slice->predicate.width <= 4 * LONG_BLOCK_BYTES
               ? LONG_BLOCK_BYTES
               : BLOCK_BYTES;
}

/* May shorten the block to whole words. */
static void evaluate_block(const struct isa *isa, const struct slice *slice, struct block *block) {
    if (slice->predicate.program) {
        evaluate_program(isa, slice, block);
        return;
    }
    block->length = MIN(block->length, block_bytes(slice) >> __builtin_ctz(slice->predicate.width));
    block->count =
        evaluate_numbers(isa, &slice->predicate, slice, block->start, block->length, block->mask);
}

/* The word that begins with an element that has no neighbour. */
static void evaluate_first_word(const struct isa *isa, const struct slice *slice,
                                struct block *block) {
    block->start = 1;
    block->length = MIN(slice->length - 1, WORD_BITS);
    block->mask[0] = 0;
    if (block->length) evaluate_block(isa, slice, block);
    block->start = 0;
    block->length = MIN(slice->length, WORD_BITS);
    block->mask[0] = block->mask[0] << 1 | !slice->predicate.negate;
    block->count = isa->count(block->mask, 1);
}

static void evaluate_next(const struct isa *isa, const struct slice *slice, struct block *block) {
    block->length = MIN(slice->length - block->start, BLOCK_ELEMENTS);
    const bool by_neighbours = slice->predicate.source == SOURCE_NEIGHBOURS;
    if (by_neighbours && !block->start && !slice->has_previous)
        evaluate_first_word(isa, slice, block);
    else evaluate_block(isa, slice, block);
    if (by_neighbours && slice->aux.row_length) isa->flag_row_starts(slice, block);
}

static uint64_t first_flagged(const struct block *block) {
    size_t word = 0;
    while (!block->mask[word]) word++;
    return block->start + word * WORD_BITS + (uint64_t)__builtin_ctzll(block->mask[word]);
}

void finish_compaction(const struct slice *slice, const struct summary *summary) {
    const struct aux_outputs *aux = &slice->aux;
    const uint64_t last = summary->count ? aux->start + summary->last : aux->last_kept;
    finish_aux(slice, summary->count, last);
}

static void finish_row_counts(const struct slice *slice, struct row_ranks row_ranks,
                              struct summary *summary) {
    const struct aux_outputs *aux = &slice->aux;
    const uint32_t rows = rows_before(aux, (int64_t)slice->length);
    summary->last = rows ? row_ranks.before_first_row : summary->count;
    if (rows)
        put_number(&aux->row_counts, aux->first_row + rows - 1,
                   summary->count - row_ranks.before_open_row);
}

struct summary serial_slice(const struct isa *isa, const struct slice *slice) {
    struct summary summary = {.first = NO_HIT, .errors = no_errors()};
    const struct reader input = slice_input(slice);
    const bool counts_rows = slice->aux.row_counts.capacity;
    struct row_ranks row_ranks = {0};
    struct block block;
    for (block.start = 0; block.start < slice->length; block.start += block.length) {
        evaluate_next(isa, slice, &block);
        if (counts_rows) isa->count_rows(slice, &block, summary.count, &row_ranks);
        if (slice->sink == SINK_COMPACT) isa->compact(slice, &input, &block, &summary);
        if (slice->sink == SINK_ERRORS) isa->add_errors(slice, &block, &summary.errors);
        if (!block.count) continue;
        if (slice->sink == SINK_FIRST) return (struct summary){.first = first_flagged(&block)};
        if (slice->sink == SINK_ERRORS && !summary.count) summary.first = first_flagged(&block);
        if (stores_flags(slice))
            memcpy((uint64_t *)slice->out + block.start / WORD_BITS, block.mask,
                   divide_up(block.length, WORD_BITS) * sizeof *block.mask);
        summary.count += block.count;
    }
    if (slice->sink == SINK_COMPACT) finish_compaction(slice, &summary);
    if (counts_rows) finish_row_counts(slice, row_ranks, &summary);
    return summary;
}
