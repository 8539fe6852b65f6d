#include "client/python/core/chunks.h"

enum {
    BLOCK_ROWS = 2048,       /* so few that threads get even shares of long texts */
    ROW_BYTES = 32,          /* what a row costs, besides its text */
    SHARE_BYTES = 256 << 10, /* the least that is worth one more thread */
};

static bool add_chunk(struct row_blocks *blocks, uint64_t *capacity, PyObject *tuple) {
    struct chunk chunk;
    if (!PyArg_ParseTuple(tuple, "KO&O&O&O&K", &chunk.length, parse_address, &chunk.items,
                          parse_address, &chunk.data, parse_address, &chunk.extra, parse_address,
                          &chunk.bits, &chunk.first_bit))
        return false;
    const uint64_t needed = blocks->count + chunk.length / BLOCK_ROWS + 1;
    if (needed > *capacity) {
        *capacity = 2 * needed;
        struct row_block *items = PyMem_Realloc(blocks->items, *capacity * sizeof *items);
        if (!items) return PyErr_NoMemory() != NULL;
        blocks->items = items;
    }
    for (uint64_t first = 0; first < chunk.length; first += BLOCK_ROWS) {
        const uint64_t left = chunk.length - first, count = left < BLOCK_ROWS ? left : BLOCK_ROWS;
        blocks->items[blocks->count++] =
            (struct row_block){chunk, first, count, .row = blocks->rows};
        blocks->rows += count;
    }
    return true;
}

int parse_chunks(PyObject *list, void *blocks) {
    uint64_t capacity = 0;
    for (Py_ssize_t i = 0; i < PyList_Size(list); i++)
        if (!add_chunk(blocks, &capacity, PyList_GetItem(list, i))) return false;
    return !PyErr_Occurred();
}

struct block_loop {
    const struct row_blocks *blocks;
    void (*work)(void *context, struct row_block *block);
    void *context;
};

/* The threads share out rows, as blocks may differ in size. Each takes those that start in its. */
static void run_blocks(void *context, uint64_t first, uint64_t end) {
    const struct block_loop *loop = context;
    for (uint64_t i = 0; i < loop->blocks->count; i++) {
        struct row_block *block = &loop->blocks->items[i];
        if (block->row >= first && block->row < end) loop->work(loop->context, block);
    }
}

void for_each_block(const struct row_blocks *blocks,
                    void (*work)(void *context, struct row_block *block), void *context) {
    struct block_loop loop = {blocks, work, context};
    const uint64_t each = ROW_BYTES + (blocks->rows ? blocks->bytes / blocks->rows : 0);
    const uint64_t grain = SHARE_BYTES / each;
    uniqd_parallel_for(blocks->rows, grain > BLOCK_ROWS ? grain : BLOCK_ROWS, run_blocks, &loop);
}
