/* Joining chunks of text into bytes with offsets: one parallel pass measures, and one copies. */
#include <stdatomic.h>

#include "client/python/core/chunks.h"

/* What a chunk's addresses hold, as uniqd._joining.TextForm has them. */
enum text_form {
    SPANS_32,     /* items and extra: where in data each row starts and ends */
    SPANS_64,     /* the same, as i64 */
    ARROW_VIEWS,  /* items: the views; data: the addresses of their buffers */
    NUMPY_STRINGS /* items: those of a packed StringDType array */
};

enum { VIEW_BYTES = 16, INLINE_BYTES = 12, NUMPY_STRING_BYTES = 16 };

struct text_span {
    size_t bytes;
    const char *start;
};

/* NpyString_load() and its lock, from the table of NumPy's C API. Their numbers are part of the ABI
 * of NumPy 2, so building needs none of its headers. */
struct numpy_api {
    unsigned (*abi_version)(void);
    void (*before_load[312])(void);
    int (*load)(void *allocator, const void *packed, struct text_span *out);
    void (*before_acquire[2])(void);
    void *(*acquire)(PyObject *dtype);
    void (*before_release)(void);
    void (*release)(void *allocator);
};

struct text_join {
    struct row_blocks blocks;
    int form;
    const struct numpy_api *numpy;
    PyObject *dtype;
    void *allocator;
    char *bytes; /* NULL while measuring */
    void *offsets;
    bool is_wide; /* the offsets are i64, and not i32 */
    bool *nulls;  /* of NumPy's strings */
    _Atomic bool is_unsound;
};

#define SPECIALIZED static inline __attribute__((always_inline))

SPECIALIZED int64_t integer_at(const char *array, uint64_t index, enum text_form form) {
    return form == SPANS_32 ? ((const int32_t *)array)[index] : ((const int64_t *)array)[index];
}

SPECIALIZED struct text_span view_at(const struct chunk *chunk, uint64_t index) {
    if (!chunk_bit(chunk, index)) return (struct text_span){0}; /* its view may hold anything */
    const uint32_t *view = (const uint32_t *)(chunk->items + index * VIEW_BYTES);
    if (view[0] <= INLINE_BYTES) return (struct text_span){view[0], (const char *)&view[1]};
    return (struct text_span){view[0], ((const char *const *)chunk->data)[view[2]] + view[3]};
}

SPECIALIZED struct text_span span_at(struct text_join *join, const struct row_block *block,
                                     uint64_t index, enum text_form form) {
    const struct chunk *chunk = &block->chunk;
    if (form == ARROW_VIEWS) return view_at(chunk, index);
    struct text_span span = {0};
    if (form == NUMPY_STRINGS) {
        const int found =
            join->numpy->load(join->allocator, chunk->items + index * NUMPY_STRING_BYTES, &span);
        if (found < 0) join->is_unsound = true;
        join->nulls[block->row + index - block->first] = found != 0;
        return found ? (struct text_span){0} : span;
    }
    const int64_t start = integer_at(chunk->items, index, form);
    const int64_t end = integer_at(chunk->extra, index, form);
    if (end < start) join->is_unsound = true;
    return end < start ? span : (struct text_span){(size_t)(end - start), chunk->data + start};
}

SPECIALIZED void set_offset(void *offsets, bool is_wide, uint64_t row, uint64_t offset) {
    if (is_wide) ((int64_t *)offsets)[row] = (int64_t)offset;
    else ((int32_t *)offsets)[row] = (int32_t)offset;
}

/* For ordinary offsets, where each row starts at the end of the one before. */
SPECIALIZED void join_adjacent(struct text_join *join, struct row_block *block,
                               enum text_form form) {
    const struct row_block rows = *block;
    const int64_t start = integer_at(rows.chunk.items, rows.first, form);
    const int64_t end = integer_at(rows.chunk.items, rows.first + rows.count, form);
    if (!join->bytes) {
        if (end < start) join->is_unsound = true;
        block->bytes = (uint64_t)(end - start);
        return;
    }
    if (rows.bytes) memcpy(join->bytes + rows.byte, rows.chunk.data + start, rows.bytes);
    void *offsets = join->offsets;
    const bool is_wide = join->is_wide;
    for (uint64_t i = 1; i <= rows.count; i++) {
        const int64_t offset = integer_at(rows.chunk.items, rows.first + i, form) - start;
        set_offset(offsets, is_wide, rows.row + i, rows.byte + (uint64_t)offset);
    }
}

SPECIALIZED void join_rows(struct text_join *join, struct row_block *block, enum text_form form) {
    const struct row_block rows = *block;
    if (form <= SPANS_64 && rows.chunk.extra == rows.chunk.items + (form == SPANS_32 ? 4 : 8)) {
        join_adjacent(join, block, form);
        return;
    }
    char *bytes = join->bytes;
    if (!bytes) {
        uint64_t sum = 0;
        for (uint64_t i = 0; i < rows.count; i++)
            sum += span_at(join, &rows, rows.first + i, form).bytes;
        block->bytes = sum;
        return;
    }
    void *offsets = join->offsets;
    const bool is_wide = join->is_wide;
    uint64_t at = rows.byte;
    const uint64_t end = at + rows.bytes;
    for (uint64_t i = 0; i < rows.count; i++) {
        const struct text_span span = span_at(join, &rows, rows.first + i, form);
        if (span.bytes > end - at) { /* another thread has written NumPy's array since */
            join->is_unsound = true;
            return;
        }
        /* A copy of a fixed size needs no call. The next row overwrites the excess. */
        if (form == ARROW_VIEWS && span.bytes - 1 < INLINE_BYTES && end - at >= INLINE_BYTES)
            memcpy(bytes + at, span.start, INLINE_BYTES);
        else if (span.bytes) memcpy(bytes + at, span.start, span.bytes);
        at += span.bytes;
        set_offset(offsets, is_wide, rows.row + i + 1, at);
    }
    if (at != end) join->is_unsound = true;
}

static void join_block(void *context, struct row_block *block) {
    struct text_join *join = context;
    switch (join->form) {
    case SPANS_32: join_rows(join, block, SPANS_32); break;
    case SPANS_64: join_rows(join, block, SPANS_64); break;
    case ARROW_VIEWS: join_rows(join, block, ARROW_VIEWS); break;
    default: join_rows(join, block, NUMPY_STRINGS);
    }
}

/* NumPy's lock is never held together with the GIL, which its other holders may be waiting for. */
static bool run_pass(struct text_join *join) {
    PyThreadState *thread = PyEval_SaveThread();
    if (join->numpy) join->allocator = join->numpy->acquire(join->dtype);
    for_each_block(&join->blocks, join_block, join);
    if (join->numpy) join->numpy->release(join->allocator);
    PyEval_RestoreThread(thread);
    if (join->is_unsound)
        PyErr_Format(PyExc_ValueError, "the text has offsets that fall, or changed as it was read");
    return !join->is_unsound;
}

/* allocate(rows, bytes) gives the result, the addresses of its bytes and offsets, and is_wide. */
static PyObject *measure_and_copy(struct text_join *join, PyObject *allocate) {
    if (!run_pass(join)) return NULL;
    uint64_t bytes = 0;
    for (uint64_t i = 0; i < join->blocks.count; bytes += join->blocks.items[i++].bytes)
        join->blocks.items[i].byte = bytes;
    join->blocks.bytes = bytes;
    PyObject *made = PyObject_CallFunction(allocate, "KK", join->blocks.rows, bytes), *text = NULL;
    int is_wide;
    if (made && PyArg_ParseTuple(made, "OO&O&p", &text, parse_address, &join->bytes, parse_address,
                                 &join->offsets, &is_wide)) {
        join->is_wide = is_wide;
        set_offset(join->offsets, is_wide, 0, 0);
        run_pass(join);
    }
    text = PyErr_Occurred() ? NULL : Py_XNewRef(text);
    Py_XDECREF(made);
    return text;
}

static int parse_numpy_api(PyObject *capsule, void *to) {
    const struct numpy_api *api = *(const struct numpy_api **)to =
        PyCapsule_GetPointer(capsule, NULL);
    if (api && api->abi_version() >> 24 != 2)
        PyErr_Format(PyExc_TypeError, "uniqd reads StringDType only with the ABI of NumPy 2");
    return !PyErr_Occurred();
}

static PyObject *join_text(PyObject *module, PyObject *args) {
    struct text_join join = {0};
    PyObject *allocate, *text = NULL;
    if (PyArg_ParseTuple(args, "OO&i|O&OO&", &allocate, parse_chunks, &join.blocks, &join.form,
                         parse_numpy_api, &join.numpy, &join.dtype, parse_address, &join.nulls))
        text = measure_and_copy(&join, allocate);
    PyMem_Free(join.blocks.items);
    return text;
}

PyMethodDef text_join_calls[] = {{"join_text", join_text, METH_VARARGS, NULL}, {0}};
