#include "client/cli/array.h"

#include <string.h>
#include <uniqd.h>

#include "proto/base.h"
#include "proto/error.h"
#include "proto/names.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "big-endian is taken to need swapping");

/* A tile this many elements square stays in cache while it is read down and written across. */
enum { TILE = 32 };

/* Changing the order reverses the axes. That is a transposition of the two outer ones for each
 * position on the inner ones; a copy in the same order is the case of one row. */
struct reversal {
    uint64_t rows, columns; /* the axes that run fastest in the source, and in the copy */
    struct shape inner;     /* from fast to slow in the source */
    uint64_t planes;        /* elements in inner */
    bool swap;
};

bool shapes_match(const struct shape *a, const struct shape *b) {
    return a->rank == b->rank && memcmp(a->axes, b->axes, a->rank * sizeof a->axes[0]) == 0;
}

static unsigned nth_fastest_axis(const struct shape *shape, enum order order, unsigned n) {
    return order == ORDER_F ? n : shape->rank - 1 - n;
}

struct shape shape_locate(const struct shape *shape, enum order order, uint64_t index) {
    struct shape position = {.rank = shape->rank};
    for (unsigned n = 0; n < shape->rank; n++) {
        const unsigned axis = nth_fastest_axis(shape, order, n);
        position.axes[axis] = index % shape->axes[axis];
        index /= shape->axes[axis];
    }
    return position;
}

/* The axes longer than 1, from fast to slow. */
static struct shape long_axes(const struct array *array) {
    struct shape kept = {0};
    for (unsigned n = 0; n < array->shape.rank; n++) {
        const uint64_t length = array->shape.axes[nth_fastest_axis(&array->shape, array->order, n)];
        if (length > 1) kept.axes[kept.rank++] = length;
    }
    return kept;
}

bool array_lies_in(const struct array *array, enum order order) {
    return array->order == order || !array->length || long_axes(array).rank < 2;
}

static struct reversal plan_reversal(const struct array *array, enum order order) {
    struct reversal plan = {1, array->length, .planes = 1, .swap = array->big_endian};
    if (array_lies_in(array, order)) return plan;
    const struct shape axes = long_axes(array);
    plan.rows = axes.axes[0];
    plan.columns = axes.axes[axes.rank - 1];
    for (unsigned axis = 1; axis + 1 < axes.rank; axis++) {
        plan.inner.axes[plan.inner.rank++] = axes.axes[axis];
        plan.planes *= axes.axes[axis];
    }
    return plan;
}

static uint64_t reversed_index(const struct shape *shape, uint64_t index) {
    uint64_t reversed = 0;
    for (unsigned axis = 0; axis < shape->rank; axis++) {
        reversed = reversed * shape->axes[axis] + index % shape->axes[axis];
        index /= shape->axes[axis];
    }
    return reversed;
}

static inline __attribute__((always_inline)) void
gather_row(char *to, const char *from, uint64_t count, uint64_t stride, bool swap, size_t width) {
    for (uint64_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, from + i * stride * width, width);
        if (swap) bits = __builtin_bswap64(bits) >> (64 - 8 * width);
        memcpy(to + i * width, &bits, width);
    }
}

/* A constant width makes each memcpy() one instruction. */
static void copy_row(char *to, const char *from, uint64_t count, uint64_t stride, bool swap,
                     size_t width) {
    switch (width) {
    case 1: gather_row(to, from, count, stride, false, 1); break;
    case 2: gather_row(to, from, count, stride, swap, 2); break;
    case 4: gather_row(to, from, count, stride, swap, 4); break;
    default: gather_row(to, from, count, stride, swap, 8);
    }
}

static void transpose_plane(char *to, const char *from, const struct reversal *plan, size_t width) {
    const uint64_t from_stride = plan->rows * plan->planes;
    const uint64_t to_stride = plan->columns * plan->planes;
    for (uint64_t top = 0; top < plan->rows; top += TILE)
        for (uint64_t left = 0; left < plan->columns; left += TILE)
            for (uint64_t row = top; row < MIN(top + TILE, plan->rows); row++)
                copy_row(to + (row * to_stride + left) * width,
                         from + (left * from_stride + row) * width, MIN(TILE, plan->columns - left),
                         from_stride, plan->swap, width);
}

uniqd_status array_arrange(struct array *array, enum order order, uniqd_error *err) {
    const size_t width = type_size(array->type);
    if (array_lies_in(array, order) && !array->big_endian && (uintptr_t)array->data % width == 0)
        return UNIQD_OK;
    if (array->length * width > memory_installed())
        return error_set(err, UNIQD_E_NOMEM,
                         "%s must be copied to change its order, byte order or alignment, but its "
                         "%s do not fit in memory",
                         array->name.text, text_bytes(array->length * width).text);
    struct region copy;
    TRY(memory_reserve(array->length * width, &copy, err));
    const struct reversal plan = plan_reversal(array, order);
    for (uint64_t plane = 0; plane < plan.planes; plane++)
        transpose_plane(copy.start + reversed_index(&plan.inner, plane) * plan.columns * width,
                        array->data + plane * plan.rows * width, &plan, width);

    const uniqd_status status = memory_check_files(err);
    memory_release(&array->memory);
    array->memory = copy;
    array->data = copy.start;
    array->order = order;
    array->big_endian = false;
    return status;
}

uniqd_array array_view(const struct array *array) {
    return uniqd_view(array->type, array->data, array->length);
}
