/* What a block's marks say of rows of one length. It is compiled for each instruction set. */
#pragma once

#include "kernels/cpu/loops.h"
#include "kernels/passes/chunk.h"
#include "kernels/passes/items.h"

/* The rows that start in a block. */
struct block_rows {
    uint32_t first, count; /* the first's number among those that start in the slice */
    uint64_t place, step;  /* where it starts in the block, and how much later the next does */
};

INLINE struct block_rows rows_of(const struct extras *more, const struct block *block) {
    const uint32_t first = rows_before(more, (int64_t)block->start);
    return (struct block_rows){
        first, rows_before(more, (int64_t)(block->start + block->length)) - first,
        (uint64_t)start_of_row(more, first) - block->start, more->row_length};
}

static void mark_row_starts(const struct slice *slice, struct block *block) {
    struct block_rows rows = rows_of(&slice->extras, block);
    if (!rows.count) return;
    for (; rows.count; rows.count--, rows.place += rows.step)
        block->mask[rows.place / WORD_BITS] |= UINT64_C(1) << rows.place % WORD_BITS;
    block->count = count_marks(block->mask, divide_up(block->length, WORD_BITS));
}

/* For each word, how many marks come before it. */
INLINE void rank_words(const struct block *block, uint64_t rank, uint64_t *ranks) {
    for (size_t word = 0; word * WORD_BITS < block->length; word++) {
        ranks[word] = rank;
        rank += COUNT_BITS(block->mask[word]);
    }
}

INLINE uint64_t rank_in(const struct block *block, const uint64_t *ranks, uint64_t place) {
    const uint64_t word = place / WORD_BITS;
    return ranks[word] + COUNT_BITS(block->mask[word] & ~(UINT64_MAX << place % WORD_BITS));
}

/* `rank` marks come before the block. */
INLINE void store_offsets(const struct extras *more, const struct block *block, uint64_t rank) {
    const struct block_rows rows = rows_of(more, block);
    if (!rows.count) return;
    const struct writer to = more->offsets;
    uint64_t ranks[COUNT_OF(block->mask)];
    rank_words(block, rank, ranks);
    for (uint64_t i = 0, row = more->first_row + rows.first; i < rows.count; i++)
        put_number(&to, row + i, rank_in(block, ranks, rows.place + i * rows.step));
}

static void count_rows(const struct slice *slice, const struct block *block, uint64_t rank,
                       struct row_tally *tally) {
    const struct block_rows rows = rows_of(&slice->extras, block);
    if (!rows.count) return;
    const struct writer to = slice->extras.row_counts;
    uint64_t ranks[COUNT_OF(block->mask)], i = 0, open = tally->before_open_row;
    rank_words(block, rank, ranks);
    if (!rows.first) open = tally->before_first_row = rank_in(block, ranks, rows.place), i++;
    for (const uint64_t row = slice->extras.first_row + rows.first; i < rows.count; i++) {
        const uint64_t next = rank_in(block, ranks, rows.place + i * rows.step);
        put_number(&to, row + i - 1, next - open);
        open = next;
    }
    tally->before_open_row = open;
}
