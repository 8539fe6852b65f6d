/* Counting and finding flags through their ranks, and finding the row that an index lies in. */
#pragma once

#include "kernels/backend/host_device.h"
#include "kernels/backend/pass.h"

HOST_DEVICE uint64_t block_count(const struct flags *flags) {
    return flags->length / RANK_BITS + 1;
}

HOST_DEVICE uint64_t flags_in_block(const struct flags *flags, uint64_t block) {
    unsigned count = 0;
    for (unsigned i = 0; i < RANK_WORDS; i++)
        count += COUNT_BITS(flags->words[block * RANK_WORDS + i]);
    return count;
}

/* How many flags lie before an index, which may be the length. */
HOST_DEVICE uint64_t rank_of(const struct flags *flags, uint64_t index) {
    uint64_t rank = flags->ranks[index / RANK_BITS];
    for (uint64_t word = index / RANK_BITS * RANK_WORDS; word < index / 64; word++)
        rank += COUNT_BITS(flags->words[word]);
    if (index % 64) rank += COUNT_BITS(flags->words[index / 64] << (64 - index % 64));
    return rank;
}

/* Follows rising indices through the flags. It starts as all zero. */
struct rank_cursor {
    uint64_t word, rank; /* that of the word's first bit */
};

/* rank_of(), with no loop if the index lies in the cursor's word or the next. */
HOST_DEVICE uint64_t rank_seek(const struct flags *flags, struct rank_cursor *cursor,
                               uint64_t index) {
    const uint64_t word = index / 64, passed = word - cursor->word;
    if (passed > 1) cursor->rank = rank_of(flags, word * 64);
    else cursor->rank += passed * COUNT_BITS(flags->words[cursor->word]);
    cursor->word = word;
    return cursor->rank + COUNT_BITS(flags->words[word] & ~(~(uint64_t)0 << index % 64));
}

/* The last index in [from, end) of a rising list whose entry is at most the value, as that at
 * `from` is. A galloping search. */
HOST_DEVICE uint64_t last_at_most(const uint64_t *list, uint64_t from, uint64_t end,
                                  uint64_t value) {
    uint64_t step = 1;
    for (; from + step < end && list[from + step] <= value; step *= 2) from += step;
    while (step /= 2)
        if (from + step < end && list[from + step] <= value) from += step;
    return from;
}

/* The first flag at or after an index; with none, the length. */
HOST_DEVICE uint64_t next_flag(const struct flags *flags, uint64_t index) {
    uint64_t word = index / 64;
    const uint64_t rest = flags->words[word] >> index % 64;
    if (rest) return index + LOWEST_BIT(rest);
    do {
        if (++word % RANK_WORDS) continue;
        const uint64_t block = word / RANK_WORDS, blocks = block_count(flags);
        word = last_at_most(flags->ranks, block, blocks + 1, flags->ranks[block]) * RANK_WORDS;
        if (word == blocks * RANK_WORDS) return flags->length;
    } while (!flags->words[word]);
    return word * 64 + LOWEST_BIT(flags->words[word]);
}

/* The last word before this one that has a flag. There must be one. */
HOST_DEVICE uint64_t previous_flagged_word(const struct flags *flags, uint64_t word) {
    do {
        if (word % RANK_WORDS) continue;
        const uint64_t block = word / RANK_WORDS, rank = flags->ranks[block];
        if (flags->ranks[block - 1] == rank)
            word = (last_at_most(flags->ranks, 0, block, rank - 1) + 1) * RANK_WORDS;
    } while (!flags->words[--word]);
    return word;
}

/* `row` may be the count of rows. */
HOST_DEVICE uint64_t row_start(const struct rows *rows, uint64_t row) {
    return rows->starts ? rows->starts[row] : row * rows->length;
}

/* For offsets that are yet to be checked, and should rise from 0 to the end. */
HOST_DEVICE bool is_bad_offset(const struct rows *rows, uint64_t edge, uint64_t end) {
    const uint64_t offset = rows->starts[edge];
    return (!edge && offset) ||
           (edge < rows->count ? rows->starts[edge + 1] < offset : offset != end);
}

/* Follows rising indices through the rows. It starts as all zero. */
struct row_cursor {
    uint64_t row, start, end;
};

/* Whether the index is in a later row, to which it has moved. */
HOST_DEVICE bool row_seek(const struct rows *rows, struct row_cursor *cursor, uint64_t index) {
    if (index < cursor->end) return false;
    if (rows->starts) cursor->row = last_at_most(rows->starts, cursor->row, rows->count, index);
    else cursor->row = index < rows->length ? 0 : index / rows->length;
    cursor->start = row_start(rows, cursor->row);
    cursor->end = row_start(rows, cursor->row + 1);
    return true;
}
