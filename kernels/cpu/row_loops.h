/* What a block's flags say of rows of one length. It is compiled for each instruction set. */
#pragma once

#include "kernels/cpu/loops.h"
#include "kernels/passes/chunk.h"
#include "kernels/passes/items.h"

/* The rows that start in a block. */
struct block_rows {
    uint32_t first, count; /* the first's number among those that start in the slice */
    uint64_t pos, step;    /* where it starts in the block, and how much later the next does */
};

INLINE struct block_rows rows_of(const struct aux_outputs *aux, const struct block *block) {
    const uint32_t first = rows_before(aux, (int64_t)block->start);
    return (struct block_rows){first,
                               rows_before(aux, (int64_t)(block->start + block->length)) - first,
                               (uint64_t)start_of_row(aux, first) - block->start, aux->row_length};
}

static void flag_row_starts(const struct slice *slice, struct block *block) {
    struct block_rows rows = rows_of(&slice->aux, block);
    if (!rows.count) return;
    for (; rows.count; rows.count--, rows.pos += rows.step)
        block->mask[rows.pos / WORD_BITS] |= UINT64_C(1) << rows.pos % WORD_BITS;
    block->count = count_flags(block->mask, divide_up(block->length, WORD_BITS));
}

/* For each word, how many flags come before it. */
INLINE void rank_words(const struct block *block, uint64_t rank, uint64_t *ranks) {
    for (size_t word = 0; word * WORD_BITS < block->length; word++) {
        ranks[word] = rank;
        rank += COUNT_BITS(block->mask[word]);
    }
}

INLINE uint64_t rank_in(const struct block *block, const uint64_t *ranks, uint64_t pos) {
    const uint64_t word = pos / WORD_BITS;
    return ranks[word] + COUNT_BITS(block->mask[word] & ~(UINT64_MAX << pos % WORD_BITS));
}

/* `rank` flags come before the block. */
INLINE void store_offsets(const struct aux_outputs *aux, const struct block *block, uint64_t rank) {
    const struct block_rows rows = rows_of(aux, block);
    if (!rows.count) return;
    const struct writer to = aux->offsets;
    uint64_t ranks[COUNT_OF(block->mask)];
    rank_words(block, rank, ranks);
    for (uint64_t i = 0, row = aux->first_row + rows.first; i < rows.count; i++)
        put_number(&to, row + i, rank_in(block, ranks, rows.pos + i * rows.step));
}

static void count_rows(const struct slice *slice, const struct block *block, uint64_t rank,
                       struct row_ranks *row_ranks) {
    const struct block_rows rows = rows_of(&slice->aux, block);
    if (!rows.count) return;
    const struct writer to = slice->aux.row_counts;
    uint64_t ranks[COUNT_OF(block->mask)], i = 0, open = row_ranks->before_open_row;
    rank_words(block, rank, ranks);
    if (!rows.first) open = row_ranks->before_first_row = rank_in(block, ranks, rows.pos), i++;
    for (const uint64_t row = slice->aux.first_row + rows.first; i < rows.count; i++) {
        const uint64_t next = rank_in(block, ranks, rows.pos + i * rows.step);
        put_number(&to, row + i - 1, next - open);
        open = next;
    }
    row_ranks->before_open_row = open;
}
