#include "client/cli/arrays/array.h"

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
    const struct array *from;
    const struct layout *to;
};

uint64_t shape_length(const struct shape *shape, unsigned first, unsigned end) {
    uint64_t length = 1;
    /* A later axis of length 0 makes any product right again. */
    for (unsigned axis = first; axis < end; axis++)
        if (__builtin_mul_overflow(length, shape->axes[axis], &length)) length = UINT64_MAX;
    return length;
}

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

static struct reversal plan_reversal(const struct array *array, enum order order,
                                     const struct layout *to) {
    struct reversal plan = {1, array->length, .planes = 1, .from = array, .to = to};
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

/* One number from each of some elements. Steps are in bytes. */
struct line {
    char *to;
    const char *from;
    uint64_t to_step, from_step, count;
};

static inline __attribute__((always_inline)) void move_numbers(struct line line, bool swap,
                                                               size_t width) {
    for (uint64_t i = 0; i < line.count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, line.from + i * line.from_step, width);
        if (swap) bits = __builtin_bswap64(bits) >> (64 - 8 * width);
        memcpy(line.to + i * line.to_step, &bits, width);
    }
}

static void copy_field(struct line line, const struct field *field) {
    const size_t width = type_size(field->type);
    for (unsigned i = 0; i < MAX(field->count, 1); i++, line.to += width, line.from += width) {
        switch (width) { /* a constant width makes each memcpy() one instruction */
        case 1: move_numbers(line, false, 1); break;
        case 2: move_numbers(line, field->big_endian, 2); break;
        case 4: move_numbers(line, field->big_endian, 4); break;
        default: move_numbers(line, field->big_endian, 8);
        }
    }
}

static void copy_elements(char *to, const char *from, uint64_t count, const struct reversal *plan) {
    const struct field *fields = plan->from->layout.fields;
    const uint64_t from_step = plan->rows * plan->planes * plan->from->stride;
    for (unsigned i = 0; i < plan->to->count; i++)
        copy_field((struct line){to + plan->to->fields[i].offset, from + fields[i].offset,
                                 plan->to->size, from_step, count},
                   &fields[i]);
}

static void transpose_plane(char *to, const char *from, const struct reversal *plan) {
    const uint64_t from_stride = plan->rows * plan->planes;
    const uint64_t to_stride = plan->columns * plan->planes;
    for (uint64_t top = 0; top < plan->rows; top += TILE)
        for (uint64_t left = 0; left < plan->columns; left += TILE)
            for (uint64_t row = top; row < MIN(top + TILE, plan->rows); row++)
                copy_elements(to + (row * to_stride + left) * plan->to->size,
                              from + (left * from_stride + row) * plan->from->stride,
                              MIN(TILE, plan->columns - left), plan);
}

/* Fills a copy that has only a name, a shape and an order. */
static uniqd_status fill_copy(const struct array *array, struct array *copy, uniqd_error *err) {
    const bool compact = array->layout.is_picked || array->layout.size > UNIQD_MAX_RECORD_BYTES;
    TRY(layout_copy(&array->layout, compact, &copy->layout, err));
    copy->stride = copy->layout.size;
    const uint64_t bytes = copy->length * copy->stride;
    if (bytes > memory_installed())
        return error_set(err, UNIQD_E_NOMEM,
                         "%s must be copied to change its order, byte order or alignment, but its "
                         "%s do not fit in memory",
                         array->name.text, text_bytes(bytes).text);
    TRY(memory_reserve(bytes, &copy->memory, err));
    copy->data = copy->memory.start;
    const struct reversal plan = plan_reversal(array, copy->order, &copy->layout);
    for (uint64_t plane = 0; plane < plan.planes; plane++)
        transpose_plane(copy->memory.start +
                            reversed_index(&plan.inner, plane) * plan.columns * copy->stride,
                        array->data + plane * plan.rows * array->stride, &plan);
    return memory_check_files(err);
}

static uniqd_status replace_by_copy(struct array *array, enum order order, uniqd_error *err) {
    struct array copy = {array->name, .shape = array->shape, .length = array->length,
                         .order = order};
    const uniqd_status status = fill_copy(array, &copy, err);
    array_release(array);
    *array = copy;
    return status == UNIQD_OK ? layout_describe(&array->layout, err) : status;
}

/* The fields of a record may lie anywhere in it; a plain number must be aligned. */
static bool can_be_viewed(const struct array *array) {
    const struct layout *layout = &array->layout;
    if (layout_is_big_endian(layout)) return false;
    if (layout->is_record) return layout->size <= UNIQD_MAX_RECORD_BYTES;
    return ((uintptr_t)array->data | array->stride) % layout->size == 0;
}

uniqd_status array_arrange(struct array *array, enum order order, uniqd_error *err) {
    uniqd_error cause;
    const uniqd_status status = layout_describe(&array->layout, &cause);
    if (status != UNIQD_OK)
        return error_set(err, status, "%s: %s", array->name.text, cause.message);
    if (array_lies_in(array, order) && can_be_viewed(array)) return UNIQD_OK;
    return replace_by_copy(array, order, err);
}

uniqd_status array_compact(struct array *array, uniqd_error *err) {
    if (!array->layout.is_picked || !array->layout.is_record) return UNIQD_OK;
    return replace_by_copy(array, array->order, err);
}

uniqd_array array_view(const struct array *array) {
    const struct layout *layout = &array->layout;
    uniqd_array view = uniqd_view(layout_type(layout), array->data, array->length);
    if (array->stride != layout->size) view.stride = (int64_t)array->stride;
    if (layout->is_record) view.record = &layout->record;
    return view;
}

uint64_t array_number(const struct array *array, uint64_t index) {
    uint64_t number = 0;
    memcpy(&number, array->data + index * array->stride, MIN(array->layout.size, sizeof number));
    return number;
}

void array_release(struct array *array) {
    layout_release(&array->layout);
    memory_release(&array->memory);
}
