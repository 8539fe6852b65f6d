/* The passes over flagged elements. They go by chunks, and one output at a time within a chunk. */
#pragma once

#include "kernels/passes/items.h"

HOST_DEVICE bool goes_by_chunks(enum pass_kind kind) {
    return kind == PASS_PACK || kind == PASS_EMIT;
}

/* Word `i` of the chunk's flags. */
HOST_DEVICE uint64_t chunk_word(const struct pass *pass, const struct flagged_chunk *chunk,
                                unsigned i) {
    if (64 * i >= chunk->length) return 0;
    if (pass->kind != PASS_PACK) return pass->flags.words[chunk->start / 64 + i];
    return ~(uint64_t)0 >> (64 - lesser(chunk->length - 64 * i, 64));
}

HOST_DEVICE void emit_counts(const struct pass *pass, const struct flagged_chunk *chunk,
                             uint64_t pos) {
    const struct writer to = pass->emit.counts;
    const unsigned count = fitting_count(&to, pos, chunk->count);
    if (!count) return;
    const unsigned gaps = pass->heads.words == pass->flags.words ? count - 1 : 0;
    if (gaps) store_gaps(chunk, to, pos);
    FOR_MY_SHARE(i, chunk, count - gaps) {
        const uint64_t head = chunk->start + chunk->positions[gaps + i];
        put_number(&to, pos + gaps + i, next_flag(&pass->heads, head + 1) - head);
    }
}

HOST_DEVICE void emit_indices(const struct pass *pass, const struct flagged_chunk *chunk,
                              uint64_t pos) {
    const struct writer to = pass->emit.indices;
    const unsigned count = fitting_count(&to, pos, chunk->count);
    if (!count) return;
    struct row_cursor row = {0, 0, 0};
    row_seek(&pass->rows, &row, chunk->start);
    if (chunk->start + chunk->length <= row.end) {
        store_indices(chunk, row.start, to, pos);
        return;
    }
    FOR_MY_SHARE(i, chunk, count) {
        const uint64_t index = chunk->start + chunk->positions[i];
        row_seek(&pass->rows, &row, index);
        put_number(&to, pos + i, index - row.start);
    }
}

/* Whether the highest of some heads is not among the kept. */
HOST_DEVICE bool last_is_left_out(uint64_t heads, uint64_t kept) {
    return (heads & ~kept) > (heads & kept);
}

/* The usual inverse, of a chunk that lies in one row and leaves no run out. */
HOST_DEVICE void store_ranks(const struct flagged_chunk *chunk, const uint64_t *words,
                             uint64_t rank, struct writer to, uint64_t pos) {
    const unsigned length = fitting_count(&to, pos, chunk->length);
    for (unsigned done = 0; done < length; done += 64) {
        const uint64_t word = words[done / 64];
        const unsigned bits = (unsigned)lesser(length - done, 64);
        char *out = to.data + (pos + done) * to.size;
#define STORE_RANKS(T)                                                                             \
    FOR_MY_SHARE(bit, chunk, bits)                                                                 \
    AT(T, out + bit * sizeof(T)) = (T)(rank - 1 + COUNT_BITS(word << (63 - bit)))
        if (to.size == 4) STORE_RANKS(uint32_t);
        else STORE_RANKS(uint64_t);
        rank += COUNT_BITS(word);
    }
}

HOST_DEVICE void emit_inverse(const struct pass *pass, const struct flagged_chunk *chunk,
                              uint64_t rank) {
    const struct writer to = pass->emit.inverse;
    const uint64_t first_word = chunk->start / 64;
    bool left_out = false; /* the run that is open at the start of a word */
    if (first_word && pass->heads.words != pass->flags.words) {
        const uint64_t word = previous_flagged_word(&pass->heads, first_word);
        left_out = last_is_left_out(pass->heads.words[word], pass->flags.words[word]);
    }
    struct row_cursor row = {0, 0, 0};
    row_seek(&pass->rows, &row, chunk->start);
    uint64_t before_row = rank_of(&pass->flags, row.start);
    if (pass->heads.words == pass->flags.words && chunk->start + chunk->length <= row.end) {
        store_ranks(chunk, pass->flags.words + first_word, rank - before_row, to,
                    chunk->start - pass->start);
        return;
    }
    for (unsigned i = 0; 64 * i < chunk->length; i++) {
        const uint64_t heads = pass->heads.words[first_word + i];
        const uint64_t kept = pass->flags.words[first_word + i];
        const unsigned bits = (unsigned)lesser(chunk->length - 64 * i, 64);
        FOR_MY_SHARE(bit, chunk, bits) {
            const uint64_t index = (first_word + i) * 64 + bit, so_far = ~(uint64_t)0 >> (63 - bit);
            if (row_seek(&pass->rows, &row, index)) before_row = rank_of(&pass->flags, row.start);
            const bool gone = heads & so_far ? last_is_left_out(heads & so_far, kept) : left_out;
            put_number(&to, index - pass->start,
                       gone ? ~(uint64_t)0 : rank + COUNT_BITS(kept & so_far) - 1 - before_row);
        }
        rank += COUNT_BITS(kept);
        if (heads) left_out = last_is_left_out(heads, kept);
    }
}

/* rank_at_start is that of the pass's first element. */
HOST_DEVICE void emit_chunk(const struct pass *pass, const struct flagged_chunk *chunk,
                            uint64_t rank_at_start) {
    if (pass->kind == PASS_PACK) {
        move_elements(chunk, &pass->copy.from, pass->start, &pass->copy.to,
                      chunk->start - pass->start);
        return;
    }
    const uint64_t rank = rank_of(&pass->flags, chunk->start), pos = rank - rank_at_start;
    move_elements(chunk, &pass->emit.input, pass->start, &pass->emit.output, pos);
    move_elements(chunk, &pass->emit.carry, pass->start, &pass->emit.carried, pos);
    emit_counts(pass, chunk, pos);
    emit_indices(pass, chunk, pos);
    if (pass->emit.inverse.capacity) emit_inverse(pass, chunk, rank);
}
