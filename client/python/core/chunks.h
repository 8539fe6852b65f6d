/* A column that lies in several chunks, and a parallel loop over its rows. */
#pragma once

#include "client/python/core/core.h"

/* As uniqd._view.Chunk. Each call says what the addresses hold. */
struct chunk {
    uint64_t length;
    const char *items, *data, *extra;
    const uint8_t *bits; /* may be NULL, for all ones */
    uint64_t first_bit;
};

static inline bool chunk_bit(const struct chunk *chunk, uint64_t index) {
    const uint64_t bit = chunk->first_bit + index;
    return !chunk->bits || chunk->bits[bit / 8] >> bit % 8 & 1;
}

/* Some rows of one chunk. */
struct row_block {
    struct chunk chunk;
    uint64_t first, count;
    uint64_t row;         /* in the whole column */
    uint64_t byte, bytes; /* of its text, in the whole column's */
};

struct row_blocks {
    struct row_block *items;
    uint64_t count, rows;
    uint64_t bytes; /* of all their text, once that is measured */
};

/* A converter for "O&", from a list of Chunks. Free the items with PyMem_Free(), even on a failure:
 * *blocks starts zeroed. */
int parse_chunks(PyObject *list, void *blocks);

/* On libuniqd's threads. The caller has released the GIL. */
void for_each_block(const struct row_blocks *blocks,
                    void (*work)(void *context, struct row_block *block), void *context);
