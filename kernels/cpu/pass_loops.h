/* A part of a pass on the calling thread. It is compiled for each instruction set. */
#pragma once

#include "kernels/passes/errors.h"

static void run_chunks(const struct pass *pass, uint64_t start, uint64_t end, struct outcome *out) {
    const uint64_t rank_at_start = pass->kind == PASS_EMIT ? rank_of(&pass->marks, pass->start) : 0;
    uint16_t places[CHUNK_ELEMENTS];
    for (; start < end; start += CHUNK_ELEMENTS) {
        struct marked_chunk chunk = {.start = start,
                                     .length = (unsigned)lesser(end - start, CHUNK_ELEMENTS),
                                     .places = places,
                                     .crew = 1};
        for (unsigned i = 0; i < CHUNK_WORDS; i++)
            for (uint64_t word = chunk_word(pass, &chunk, i); word; word &= word - 1)
                places[chunk.count++] = (uint16_t)(64 * i + LOWEST_BIT(word));
        if (pass->kind == PASS_ERRORS) weigh_chunk(pass, &chunk, &out->errors);
        else emit_chunk(pass, &chunk, rank_at_start);
        if (pass->kind == PASS_EMIT) out->count += chunk.count;
    }
}

static void run_pass_part(const struct pass *shared, uint64_t start, uint64_t end,
                          struct outcome *out) {
    const struct pass pass = *shared; /* which no store can then be feared to change */
    if (goes_by_chunks(pass.kind)) run_chunks(&pass, start, end, out);
    else if (pass.kind == PASS_RANK)
        for (uint64_t block = start; block < end; block++)
            pass.marks.ranks[block + 1] = marks_in_block(&pass.marks, block);
    else
        for (uint64_t item = start; item < end; item++) run_item(&pass, item, out);
}
