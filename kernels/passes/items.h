/* The passes whose items are independent, one item at a time. */
#pragma once

#include "kernels/passes/chunk.h"
#include "kernels/passes/outcome.h"
#include "kernels/passes/ranks.h"

HOST_DEVICE void flag_row_start(const struct pass *pass, uint64_t row) {
    const uint64_t start = row_start(&pass->rows, row), bit = (uint64_t)1 << start % 64;
    if (start == row_start(&pass->rows, row + 1)) return;
    if (pass->sets_starts) ATOMIC_OR(&pass->flags.words[start / 64], bit);
    else ATOMIC_AND(&pass->flags.words[start / 64], ~bit);
}

/* The bits that have one of the word's within so many places above them. */
HOST_DEVICE uint64_t just_below(uint64_t word, unsigned within) {
    uint64_t near = word >> 1;
    unsigned covered = 1;
    for (; 2 * covered <= within; covered *= 2) near |= near >> covered;
    return near | near >> (within - covered);
}

/* Only the word's last run can end in another. */
HOST_DEVICE void keep_long_runs(const struct pass *pass, uint64_t word) {
    const uint64_t heads = pass->heads.words[word];
    uint64_t kept = heads & ~just_below(heads, (unsigned)lesser(pass->min_length - 1, 63));
    if (heads) {
        const unsigned bit = HIGHEST_BIT(heads);
        const uint64_t end = next_flag(&pass->heads, lesser(word * 64 + 64, pass->heads.length));
        kept ^= (uint64_t)(end - (word * 64 + bit) < pass->min_length) << bit;
    }
    pass->flags.words[word] = kept;
}

HOST_DEVICE void write_row_output(const struct pass *pass, uint64_t row,
                                  struct rank_cursor *ranks) {
    const uint64_t pos = row - pass->start, start = row_start(&pass->rows, row);
    const uint64_t before = rank_seek(&pass->flags, ranks, start);
    put_number(&pass->answers.offsets, pos, before);
    if (row == pass->rows.count) return;
    const uint64_t end = row_start(&pass->rows, row + 1);
    const uint64_t count = rank_seek(&pass->flags, ranks, end) - before;
    put_number(&pass->answers.counts, pos, count);
    put_number(&pass->answers.equal, pos, !count);
    if (!pass->answers.indices.capacity) return;
    const uint64_t hit = count ? next_flag(&pass->flags, start) - pass->answers.index_lag : end;
    put_number(&pass->answers.indices, pos, hit - start);
}

HOST_DEVICE void flag_bad_offset(const struct pass *pass, uint64_t edge) {
    if (is_bad_offset(&pass->rows, edge, pass->offsets.end))
        ATOMIC_OR(pass->offsets.has_bad_offsets, 1);
}

HOST_DEVICE void run_item(const struct pass *pass, uint64_t item, struct outcome *outcome) {
    const uint64_t pos = item - pass->start;
    switch (pass->kind) {
    case PASS_COPY_OFFSETS:
        put_number(&pass->copy.to, pos,
                   load_number(element_of(&pass->copy.from, pos), pass->copy.from.size) +
                       pass->copy.shift);
        break;
    case PASS_CHECK_OFFSETS:
        if (pass->rows.starts[item + 1] < pass->rows.starts[item])
            outcome->first = lesser(outcome->first, item);
        break;
    case PASS_FLAG_BAD_OFFSETS: flag_bad_offset(pass, item); break;
    case PASS_REPLACE_BAD_OFFSETS:
        if (*pass->offsets.has_bad_offsets)
            pass->offsets.starts[item] = item ? pass->offsets.end : 0;
        break;
    case PASS_ROW_STARTS: flag_row_start(pass, item); break;
    case PASS_LONG_RUNS: keep_long_runs(pass, item); break;
    case PASS_FIRST_FLAG: outcome->first = next_flag(&pass->flags, 0); break;
    case PASS_ROW_ANSWERS: {
        struct rank_cursor ranks = {0, 0};
        write_row_output(pass, item, &ranks);
        break;
    }
    default: break;
    }
}
