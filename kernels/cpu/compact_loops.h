/* Writing what a block's flags keep. It is compiled for each instruction set. */
#pragma once

#include "kernels/cpu/part_loops.h"
#include "kernels/cpu/row_loops.h"
#include "kernels/passes/emit.h"

#define COUNT_4(n) (n), (n) + 1, (n) + 2, (n) + 3
#define COUNT_16(n) COUNT_4(n), COUNT_4((n) + 4), COUNT_4((n) + 8), COUNT_4((n) + 12)
static const uint16_t word_positions[WORD_BITS] = {COUNT_16(0), COUNT_16(16), COUNT_16(32),
                                                   COUNT_16(48)};

/* The capacity of a list of flagged positions among so many elements. */
#define POSITIONS_FOR(elements) ((elements) + WORD_BITS)

/* Lists the flags in the chunk's words. */
INLINE void list_positions(uint16_t *positions, const struct flagged_chunk *chunk,
                           const uint64_t *words) {
    const bool is_sparse = chunk->count * GROUPS_PER_SINGLE < chunk->length / group_lanes(2);
    for (unsigned start = 0; start < chunk->length; start += WORD_BITS) {
        uint64_t word = *words++;
        if (is_sparse) {
            for (; word; word &= word - 1) *positions++ = (uint16_t)(start + LOWEST_BIT(word));
            continue;
        }
        uint16_t all[WORD_BITS];
        for (unsigned i = 0; i < WORD_BITS; i++) all[i] = (uint16_t)(start + word_positions[i]);
        positions = (uint16_t *)keep_word((char *)positions, (const char *)all, word, sizeof *all);
    }
}

/* Two moves that may overlap cover any size from `half` to twice that. */
INLINE void move_by_ends(char *out, const char *in, const struct reader *from,
                         const uint16_t *positions, unsigned count, size_t half) {
    const int64_t stride = from->stride;
    const size_t size = from->size;
#pragma GCC unroll 4
    for (unsigned i = 0; i < count; i++, out += size) {
        const char *element = in + positions[i] * stride;
        memmove(out, element, half);
        if (size > half) memmove(out + size - half, element + size - half, half);
    }
}

/* The widest number of which an element is a whole count. */
INLINE unsigned part_width(const struct reader *from) {
    return 1U << LOWEST_BIT(from->size | MAX_WIDTH);
}

/* Packed numbers are compressed instead. With AVX-512, so are the parts of small records, unless
 * few are kept. */
INLINE bool needs_positions(const struct flagged_chunk *chunk, const struct reader *from) {
    if (from->stride != from->size) return true;
#ifdef __BMI2__
    if (from->size < FEW_PARTS && chunk->count * GROUPS_PER_SINGLE >= chunk->length) return false;
#endif
    return from->size != part_width(from);
}

INLINE void compress_parts(char *out, unsigned count, const char *in,
                           const struct flagged_chunk *chunk, const uint64_t *words,
                           const struct reader *from) {
    const unsigned width = part_width(from), parts = from->size >> LOWEST_BIT(width);
#ifdef __BMI2__
    uint64_t bits[BLOCK_ELEMENTS / WORD_BITS * FEW_PARTS];
    if (parts > 1) {
        unfold(words, parts, chunk->length, bits);
        words = bits;
    }
#endif
    compress(out, (size_t)count * parts, in, (size_t)chunk->length * parts, width, words);
}

/* move_elements() for one thread, which may be in place. Unless it needs them, the chunk may
 * lack positions; if it has them, they are faster for less than one element in a group. */
static void move_flagged(const struct flagged_chunk *chunk, const uint64_t *words,
                         const struct reader *from, uint64_t origin, const struct writer *to,
                         uint64_t pos) {
    const unsigned count = fitting_count(to, pos, chunk->count), size = to->size;
    if (!count) return;
    const char *in = element_of(from, chunk->start - origin);
    char *out = to->data + pos * size;
    const bool by_positions =
        needs_positions(chunk, from) ||
        (chunk->positions && chunk->count * group_lanes(part_width(from)) < chunk->length);
    if (chunk->count == chunk->length && from->stride == size) {
        if (out != in) memmove(out, in, (size_t)count * size);
    } else if (!by_positions) compress_parts(out, count, in, chunk, words, from);
    else if (size == 1) move_by_ends(out, in, from, chunk->positions, count, 1);
    else if (size < 4) move_by_ends(out, in, from, chunk->positions, count, 2);
    else if (size < 8) move_by_ends(out, in, from, chunk->positions, count, 4);
    else if (size < 16) move_by_ends(out, in, from, chunk->positions, count, 8);
    else if (size <= 32) move_by_ends(out, in, from, chunk->positions, count, 16);
    else
        for (size_t i = 0; i < count; i++)
            memmove(out + i * size, in + chunk->positions[i] * from->stride, size);
}

/* In place, the next block's a[-1] is reached only if nothing was dropped, so it never changes. */
static void compact(const struct slice *slice, const struct reader *input,
                    const struct block *block, struct summary *before) {
    const struct aux_outputs *aux = &slice->aux;
    uint16_t positions[POSITIONS_FOR(BLOCK_ELEMENTS)];
    struct flagged_chunk chunk = {.start = aux->start + block->start,
                                  .length = (unsigned)block->length,
                                  .count = (unsigned)block->count,
                                  .group_size = 1};
    const uint64_t pos = aux->kept_before + before->count;
    if (aux->inverse.capacity) store_ranks(&chunk, block->mask, pos, aux->inverse, chunk.start);
    if (aux->offsets.capacity) store_offsets(aux, block, pos);
    if (!chunk.count) return;
    if (aux->counts.capacity || aux->indices.capacity ||
        (slice->capacity && needs_positions(&chunk, input)) ||
        (aux->carried.capacity && needs_positions(&chunk, &aux->carry))) {
        list_positions(positions, &chunk, block->mask);
        chunk.positions = positions;
    }

    const struct writer output = {slice->out, slice->capacity, input->size};
    move_flagged(&chunk, block->mask, input, aux->start, &output, before->count);
    if (aux->carried.capacity)
        move_flagged(&chunk, block->mask, &aux->carry, 0, &aux->carried, pos);
    if (aux->indices.capacity) store_indices(&chunk, 0, aux->indices, pos);
    if (!aux->counts.capacity) return;
    const uint64_t previous = before->count ? aux->start + before->last : aux->last_kept;
    put_number(&aux->counts, pos - 1, chunk.start + positions[0] - previous);
    store_gaps(&chunk, aux->counts, pos);
    before->last = block->start + positions[chunk.count - 1];
}

static void add_to_each(struct writer numbers, size_t count, uint64_t addend) {
    if (numbers.size == 4)
        for (size_t i = 0; i < count; i++) AT(uint32_t, numbers.data + 4 * i) += (uint32_t)addend;
    else
        for (size_t i = 0; i < count; i++) AT(uint64_t, numbers.data + 8 * i) += addend;
}
