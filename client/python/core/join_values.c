/* Joining chunks of values, of bits or of a dictionary's codes into one array, in parallel. */
#include <stdatomic.h>

#include "client/python/core/chunks.h"

struct value_join {
    struct row_blocks blocks;
    char *out;
    uint32_t size; /* of a value */
    int type;      /* of indices */
    int inverts;
    _Atomic bool is_out_of_range;
};

static PyObject *run_join(struct value_join *join, bool is_parsed,
                          void (*work)(void *context, struct row_block *block)) {
    if (is_parsed) {
        PyThreadState *thread = PyEval_SaveThread();
        for_each_block(&join->blocks, work, join);
        PyEval_RestoreThread(thread);
    }
    PyMem_Free(join->blocks.items);
    if (join->is_out_of_range)
        return PyErr_Format(PyExc_ValueError, "a code lies outside its dictionary");
    return is_parsed ? Py_NewRef(Py_None) : NULL;
}

static void copy_block(void *context, struct row_block *block) {
    const struct value_join *join = context;
    memcpy(join->out + block->row * join->size, block->chunk.items + block->first * join->size,
           block->count * join->size);
}

static PyObject *join_values(PyObject *module, PyObject *args) {
    struct value_join join = {0};
    const bool is_parsed = PyArg_ParseTuple(args, "O&O&I", parse_address, &join.out, parse_chunks,
                                            &join.blocks, &join.size);
    return run_join(&join, is_parsed, copy_block);
}

static void widen_block(void *context, struct row_block *block) {
    const struct value_join *join = context;
    const int32_t *from = (const int32_t *)block->chunk.items + block->first;
    int64_t *to = (int64_t *)join->out + block->row;
    for (uint64_t i = 0, count = block->count; i < count; i++) to[i] = from[i];
}

static PyObject *join_widened(PyObject *module, PyObject *args) {
    struct value_join join = {0};
    const bool is_parsed =
        PyArg_ParseTuple(args, "O&O&", parse_address, &join.out, parse_chunks, &join.blocks);
    return run_join(&join, is_parsed, widen_block);
}

/* A byte of 0 or 1 for each of eight bits. */
static uint64_t spread_bits(uint8_t bits) {
    const uint64_t isolated = bits * 0x0101010101010101U & 0x8040201008040201U;
    return (isolated + 0x7f7f7f7f7f7f7f7fU) >> 7 & 0x0101010101010101U;
}

static void unpack_block(void *context, struct row_block *block) {
    const struct value_join *join = context;
    const struct chunk chunk = block->chunk;
    const uint8_t flip = join->inverts ? UINT8_MAX : 0;
    char *to = join->out + block->row;
    for (uint64_t i = 0, count = block->count; i < count;) {
        const uint64_t bit = chunk.first_bit + block->first + i;
        if (bit % 8 || count - i < 8) {
            to[i] = (char)((chunk_bit(&chunk, block->first + i) ^ flip) & 1);
            i++;
            continue;
        }
        const uint64_t bytes = spread_bits((chunk.bits ? chunk.bits[bit / 8] : UINT8_MAX) ^ flip);
        memcpy(to + i, &bytes, sizeof bytes);
        i += 8;
    }
}

static PyObject *join_bits(PyObject *module, PyObject *args) {
    struct value_join join = {0};
    const bool is_parsed = PyArg_ParseTuple(args, "O&O&p", parse_address, &join.out, parse_chunks,
                                            &join.blocks, &join.inverts);
    return run_join(&join, is_parsed, unpack_block);
}

/* The chunk's items are indices into its data, which ends at extra. A row whose bit is 0 may have
 * any index. It and one whose index is -1 get the last value. */
#define TAKE(index_type)                                                                           \
    for (uint64_t i = 0; i < count; i++) {                                                         \
        uint64_t index = (uint64_t)(int64_t)((const index_type *)chunk.items)[first + i];          \
        if (!chunk_bit(&chunk, first + i) || index == UINT64_MAX) index = length - 1;              \
        if (index >= length) return false;                                                         \
        memcpy(to + i * size, chunk.data + index * size, size);                                    \
    }                                                                                              \
    return true

static inline __attribute__((always_inline)) bool
take_sized(const struct value_join *join, const struct row_block *block, size_t size) {
    const struct chunk chunk = block->chunk;
    const uint64_t first = block->first, count = block->count;
    const uint64_t length = (uint64_t)(chunk.extra - chunk.data) / size;
    char *to = join->out + block->row * size;
    switch (join->type) {
    case UNIQD_I8: TAKE(int8_t); // NOLINT(bugprone-signed-char-misuse)
    case UNIQD_U8: TAKE(uint8_t);
    case UNIQD_I16: TAKE(int16_t);
    case UNIQD_U16: TAKE(uint16_t);
    case UNIQD_I32: TAKE(int32_t);
    case UNIQD_U32: TAKE(uint32_t);
    default: TAKE(int64_t);
    }
}

static void take_block(void *context, struct row_block *block) {
    struct value_join *join = context;
    const bool is_taken = join->size == 1   ? take_sized(join, block, 1)
                          : join->size == 2 ? take_sized(join, block, 2)
                          : join->size == 4 ? take_sized(join, block, 4)
                          : join->size == 8 ? take_sized(join, block, 8)
                                            : take_sized(join, block, join->size);
    if (!is_taken) join->is_out_of_range = true;
}

static PyObject *join_taken(PyObject *module, PyObject *args) {
    struct value_join join = {0};
    const bool is_parsed = PyArg_ParseTuple(args, "O&O&Ii", parse_address, &join.out, parse_chunks,
                                            &join.blocks, &join.size, &join.type);
    return run_join(&join, is_parsed, take_block);
}

PyMethodDef value_join_calls[] = {
    {"join_values", join_values, METH_VARARGS, NULL},
    {"join_widened", join_widened, METH_VARARGS, NULL},
    {"join_bits", join_bits, METH_VARARGS, NULL},
    {"join_taken", join_taken, METH_VARARGS, NULL},
    {0},
};
