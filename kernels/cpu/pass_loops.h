/* A part of a pass on the calling thread. It is compiled for each instruction set. */
#pragma once

#include "kernels/cpu/compact_loops.h"
#include "kernels/cpu/error_loops.h"
#include "kernels/passes/zip.h"

static void run_chunks(const struct pass *whole, uint64_t start, uint64_t end,
                       struct outcome *out) {
    struct pass pass = *whole; /* a local, which no store can alias */
    const bool emits = pass.kind == PASS_EMIT;
    const uint64_t rank_at_start = emits ? rank_of(&pass.flags, pass.start) : 0;

    uint16_t positions[POSITIONS_FOR(CHUNK_ELEMENTS)];
    if (emits)
        pass.emit.output.capacity = pass.emit.carried.capacity = 0; /* move_flagged() is faster */
    for (; start < end; start += CHUNK_ELEMENTS) {
        struct flagged_chunk chunk = {.start = start,
                                      .length = (unsigned)lesser(end - start, CHUNK_ELEMENTS),
                                      .positions = positions,
                                      .group_size = 1};
        uint64_t words[CHUNK_WORDS];
        for (unsigned i = 0; i < CHUNK_WORDS; i++) {
            words[i] = chunk_word(&pass, &chunk, i);
            chunk.count += COUNT_BITS(words[i]);
        }
        list_positions(positions, &chunk, words);
        if (emits) {
            const uint64_t pos = rank_of(&pass.flags, start) - rank_at_start;
            move_flagged(&chunk, words, &whole->emit.input, pass.start, &whole->emit.output, pos);
            move_flagged(&chunk, words, &whole->emit.carry, pass.start, &whole->emit.carried, pos);
        }
        emit_chunk(&pass, &chunk, rank_at_start);
        if (emits) out->count += chunk.count;
    }
}

/* Column by column, over as many records as stay in the nearest cache. */
static void run_zip(const struct pass *pass, uint64_t start, uint64_t end) {
    enum { CACHED_BYTES = 16 * KIB };
    const uint64_t length = CACHED_BYTES / pass->zip.size;
    for (; start < end; start += length)
        zip_elements(pass, start - pass->start, MIN(end - start, length), 1);
}

static void run_items(const struct pass *whole, uint64_t start, uint64_t end, struct outcome *out) {
    const struct pass pass = *whole;
    struct rank_cursor ranks = {0};
    if (pass.kind == PASS_RANK)
        for (uint64_t block = start; block < end; block++)
            pass.flags.ranks[block + 1] = flags_in_block(&pass.flags, block);
    else if (pass.kind == PASS_ZIP) run_zip(&pass, start, end);
    else if (pass.kind == PASS_ROW_ANSWERS)
        for (uint64_t row = start; row < end; row++) write_row_output(&pass, row, &ranks);
    else
        for (uint64_t item = start; item < end; item++) run_item(&pass, item, out);
}

static void run_pass_part(const struct pass *pass, uint64_t start, uint64_t end,
                          struct outcome *out) {
    struct outcome outcome = *out; /* in registers */
    (goes_by_chunks(pass->kind) ? run_chunks : run_items)(pass, start, end, &outcome);
    *out = outcome;
}
