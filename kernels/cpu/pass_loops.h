/* A part of a pass on the calling thread. It is compiled for each instruction set. */
#pragma once

#include "kernels/cpu/loops.h"
#include "kernels/passes/errors.h"

/* Two moves that may overlap cover any size from `half` to twice that. */
INLINE void move_by_ends(char *out, const char *in, const struct reader *from,
                         const uint16_t *places, unsigned count, size_t half) {
    const int64_t stride = from->stride;
    const size_t size = from->size;
    for (unsigned i = 0; i < count; i++, out += size) {
        const char *element = in + places[i] * stride;
        memcpy(out, element, half);
        memcpy(out + size - half, element + size - half, half);
    }
}

/* Does what move_elements() would, if one thread has a faster way than a crew's. */
INLINE bool move_alone(const struct marked_chunk *chunk, const uint64_t *words,
                       const struct reader *from, uint64_t origin, const struct writer *to,
                       uint64_t place) {
    const unsigned count = room_for(to, place, chunk->count), size = to->size;
    if (!count) return true;
    const char *in = element_of(from, chunk->start - origin);
    char *out = to->data + place * size;
    if (size <= MAX_WIDTH && COUNT_BITS(size) == 1) {
        if (from->stride != size) return false;
        compress(out, count, in, chunk->length, size, words);
    } else if (size <= 4) move_by_ends(out, in, from, chunk->places, count, 2);
    else if (size <= 8) move_by_ends(out, in, from, chunk->places, count, 4);
    else if (size <= 16) move_by_ends(out, in, from, chunk->places, count, 8);
    else if (size <= 32) move_by_ends(out, in, from, chunk->places, count, 16);
    else
        for (size_t i = 0; i < count; i++)
            memcpy(out + i * size, in + chunk->places[i] * from->stride, size);
    return true;
}

static void run_chunks(const struct pass *whole, uint64_t start, uint64_t end,
                       struct outcome *out) {
    struct pass pass = *whole; /* which no store can then be feared to change */
    const bool emits = pass.kind == PASS_EMIT;
    const uint64_t rank_at_start = emits ? rank_of(&pass.marks, pass.start) : 0;

    uint16_t every_place[CHUNK_ELEMENTS], places[CHUNK_ELEMENTS];
    for (unsigned i = 0; i < lesser(end - start, CHUNK_ELEMENTS); i++) every_place[i] = (uint16_t)i;
    for (; start < end; start += CHUNK_ELEMENTS) {
        struct marked_chunk chunk = {.start = start,
                                     .length = (unsigned)lesser(end - start, CHUNK_ELEMENTS),
                                     .places = places,
                                     .crew = 1};
        uint64_t words[CHUNK_WORDS];
        for (unsigned i = 0; i < CHUNK_WORDS; i++) {
            words[i] = chunk_word(&pass, &chunk, i);
            chunk.count += COUNT_BITS(words[i]);
        }
        compress((char *)places, chunk.count, (const char *)every_place, chunk.length,
                 sizeof *places, words);
        if (emits) {
            const struct writer *output = &whole->emit.output;
            const bool moved = move_alone(&chunk, words, &pass.emit.input, pass.start, output,
                                          rank_of(&pass.marks, start) - rank_at_start);
            pass.emit.output.room = moved ? 0 : output->room;
        }
        if (pass.kind == PASS_ERRORS) weigh_chunk(&pass, &chunk, &out->errors);
        else emit_chunk(&pass, &chunk, rank_at_start);
        if (emits) out->count += chunk.count;
    }
}

static void run_items(const struct pass *whole, uint64_t start, uint64_t end, struct outcome *out) {
    const struct pass pass = *whole;
    struct rank_cursor ranks = {0};
    if (pass.kind == PASS_RANK)
        for (uint64_t block = start; block < end; block++)
            pass.marks.ranks[block + 1] = marks_in_block(&pass.marks, block);
    else if (pass.kind == PASS_ROW_ANSWERS)
        for (uint64_t row = start; row < end; row++) answer_row(&pass, row, &ranks);
    else
        for (uint64_t item = start; item < end; item++) run_item(&pass, item, out);
}

static void run_pass_part(const struct pass *pass, uint64_t start, uint64_t end,
                          struct outcome *out) {
    struct outcome outcome = *out; /* in registers */
    (goes_by_chunks(pass->kind) ? run_chunks : run_items)(pass, start, end, &outcome);
    *out = outcome;
}
