#include "client/files/arrays/arrange.h"

#include "client/files/arrays/columns.h"
#include "client/files/arrays/strings.h"
#include "client/files/arrays/take.h"
#include "client/files/util/progress.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "big-endian is taken to need swapping");

/* A block of this many elements stays in cache while it is read down and written across. */
enum { BLOCK = 8192, SHORT_LINE = 8 };

/* A strided copy of one number from each element. Steps are in bytes. */
struct strided_copy {
    char *to;
    const char *from;
    uint64_t to_step, from_step, count;
};

typedef uint16_t lanes16 __attribute__((vector_size(16)));
typedef uint32_t lanes32 __attribute__((vector_size(16)));
typedef uint64_t lanes64 __attribute__((vector_size(16)));

/* Byte-swaps as many packed numbers as fill whole vectors, and returns how many. It uses shifts,
 * as baseline x86-64 has no byte shuffle. */
static inline __attribute__((always_inline)) uint64_t swap_vectors(struct strided_copy line,
                                                                   size_t width) {
    const uint64_t bytes = line.count * width / sizeof(lanes16) * sizeof(lanes16);
    for (uint64_t at = 0; at < bytes; at += sizeof(lanes16)) {
        lanes16 bits;
        memcpy(&bits, line.from + at, sizeof bits);
        bits = bits << 8 | bits >> 8;
        if (width > 2) bits = (lanes16)((lanes32)bits << 16 | (lanes32)bits >> 16);
        if (width > 4) bits = (lanes16)((lanes64)bits << 32 | (lanes64)bits >> 32);
        memcpy(line.to + at, &bits, sizeof bits);
    }
    return bytes / width;
}

static inline __attribute__((always_inline)) void move_numbers(struct strided_copy line, bool swap,
                                                               size_t width) {
    const bool is_packed = line.to_step == width && line.from_step == width;
    if (is_packed && !swap) {
        memcpy(line.to, line.from, line.count * width);
        return;
    }
    for (uint64_t i = is_packed ? swap_vectors(line, width) : 0; i < line.count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, line.from + i * line.from_step, width);
        if (swap) bits = __builtin_bswap64(bits) >> (64 - 8 * width);
        memcpy(line.to + i * line.to_step, &bits, width);
    }
}

static void copy_field(struct strided_copy line, const struct field *field) {
    const size_t width = type_size(type_part(field->type)); /* each part is swapped by itself */
    const unsigned numbers = MAX(field->count, 1) * (type_is_complex(field->type) ? 2 : 1);
    for (unsigned i = 0; i < numbers; i++, line.to += width, line.from += width) {
        switch (width) { /* a constant width makes each memcpy() one instruction */
        case 1: move_numbers(line, false, 1); break;
        case 2: move_numbers(line, field->big_endian, 2); break;
        case 4: move_numbers(line, field->big_endian, 4); break;
        default: move_numbers(line, field->big_endian, 8);
        }
    }
}

/* A copy of all elements. Axes run from fast to slow in the destination; steps are in bytes. */
struct array_copy {
    const struct array *from;
    char *to;
    const struct field *to_fields;
    struct array_shape shape;
    uint64_t from_steps[MAX_AXES], to_steps[MAX_AXES];
};

static unsigned longest_axis(const struct array_shape *box) {
    unsigned longest = 0;
    for (unsigned axis = 1; axis < box->rank; axis++)
        if (box->axes[axis] > box->axes[longest]) longest = axis;
    return longest;
}

/* Copies a line along one axis, for each index of the others below `axes`. */
static void move_lines(const struct array_copy *move, const struct array_shape *box, unsigned along,
                       unsigned axes, char *to, const char *from) {
    const struct layout *layout = &move->from->layout;
    for (unsigned i = 0; !axes && i < layout->count; i++)
        copy_field((struct strided_copy){to + move->to_fields[i].offset,
                                         from + layout->fields[i].offset, move->to_steps[along],
                                         move->from_steps[along], box->axes[along]},
                   &layout->fields[i]);
    if (!axes) return;
    const unsigned axis = axes - 1;
    for (uint64_t i = 0; i < (axis == along ? 1 : box->axes[axis]); i++)
        move_lines(move, box, along, axis, to + i * move->to_steps[axis],
                   from + i * move->from_steps[axis]);
}

/* A cache-oblivious transpose: halving the longest axis keeps accesses local in the CPU's caches
 * and in the page cache. */
static void move_box(const struct array_copy *move, struct array_shape *box, char *to,
                     const char *from) {
    const unsigned axis = longest_axis(box);
    const uint64_t elements = shape_length(box, 0, box->rank), whole = box->axes[axis];
    if (elements <= BLOCK) {
        move_lines(move, box, box->axes[0] < SHORT_LINE ? axis : 0, box->rank, to, from);
        progress_add(elements);
        return;
    }
    const uint64_t half = box->axes[axis] = whole / 2;
    move_box(move, box, to, from);
    box->axes[axis] = whole - half;
    move_box(move, box, to + half * move->to_steps[axis], from + half * move->from_steps[axis]);
    box->axes[axis] = whole;
}

static void move_slab(void *context, uint64_t first, uint64_t end) {
    const struct array_copy *move = context;
    struct array_shape box = move->shape;
    const unsigned axis = longest_axis(&box);
    box.axes[axis] = end - first;
    move_box(move, &box, move->to + first * move->to_steps[axis],
             move->from->data + first * move->from_steps[axis]);
}

/* Copies into to_fields of the destination. A change of order reverses the axes. */
static uniqd_status move_all(const struct array *from, const struct array *to,
                             const struct field *to_fields, uniqd_error *err) {
    if (!from->length) return UNIQD_OK;
    struct array_copy move = {from, to->memory.start, to_fields, .shape = {1, {from->length}}};
    if (!array_lies_in(from, to->order)) {
        move.shape.rank = 0;
        for (unsigned n = 0; n < from->shape.rank; n++) {
            const uint64_t length = from->shape.axes[shape_nth_fastest(&from->shape, to->order, n)];
            if (length > 1) move.shape.axes[move.shape.rank++] = length;
        }
    }
    for (unsigned axis = 0; axis < move.shape.rank; axis++) {
        move.to_steps[axis] = to->stride * shape_length(&move.shape, 0, axis);
        move.from_steps[axis] = from->stride * shape_length(&move.shape, axis + 1, move.shape.rank);
    }
    progress_begin("converting", from->name.text, from->length);
    const uint64_t slabs = move.shape.axes[longest_axis(&move.shape)];
    uniqd_parallel_for(slabs, FRESH_BYTES_PER_THREAD / MAX(from->length / slabs * to->stride, 1),
                       move_slab, &move);
    return memory_check_file(from->data, err);
}

/* Fills a copy that has only a name, a shape and an order. */
static uniqd_status fill_copy(struct array *array, struct array *copy, uniqd_error *err) {
    const bool packed = array->layout.is_picked || array->layout.size > UNIQD_MAX_RECORD_BYTES;
    TRY(array_describe(array, err));
    TRY(array_fetch(array, err));
    TRY(layout_copy(&array->layout, packed, &copy->layout, err));
    TRY(array_reserve(copy, err));
    return move_all(array, copy, copy->layout.fields, err);
}

static uniqd_status replace_by_copy(struct array *array, enum order order, uniqd_error *err) {
    struct array copy = {array->name, .shape = array->shape, .length = array->length,
                         .order = order};
    const uniqd_status status = fill_copy(array, &copy, err);
    array_release(array);
    *array = copy;
    return status == UNIQD_OK ? array_describe(array, err) : status;
}

/* Only a plain number that the daemon keeps must be aligned. */
static bool can_be_viewed(const struct array *array) {
    const struct layout *layout = &array->layout;
    if (layout_is_big_endian(layout)) return false;
    if (layout->is_record) return layout->size <= UNIQD_MAX_RECORD_BYTES;
    const size_t alignment = type_size(type_part(layout->fields->type));
    return array->named.offset % alignment == 0 && array->stride % layout->size == 0;
}

static uniqd_status add_strings(const struct array *array, const struct field *field,
                                struct array *out, uniqd_error *err) {
    const struct fixed_strings strings = {array->data + field->offset, array->length,
                                          (int64_t)array->stride,      field->bytes,
                                          *field->code == 'U',         field->big_endian};
    TRY(array_add_column(out, *field, &(struct array_column){0}, err));
    struct array_column *column = &out->columns[out->column_count - 1];
    TRY(prefix_error(array->name.text,
                     strings_to_text(strings, &column->values.memory, &column->offsets.memory, err),
                     err));
    column->offsets.view = uniqd_view(UNIQD_U64, column->offsets.memory.start, array->length + 1);
    column->values.view = uniqd_view(UNIQD_U8, column->values.memory.start,
                                     part_number(&column->offsets, array->length));
    return UNIQD_OK;
}

static uniqd_status add_numbers(const struct array *array, const struct field *field,
                                struct array *out, uniqd_error *err) {
    struct array one = {array->name, .shape = {1, {array->length}}, .length = array->length,
                        .stride = array->stride, .data = array->data + field->offset};
    uniqd_status status = layout_add(&one.layout, *field, err);
    if (status == UNIQD_OK) status = replace_by_copy(&one, ORDER_C, err);
    if (status == UNIQD_OK) status = array_add_array(out, &one, err);
    array_release(&one);
    return status;
}

/* Replaces packed elements by a column for each field, in the same order. */
static uniqd_status unpack(struct array *array, uniqd_error *err) {
    const struct layout *layout = &array->layout;
    struct array apart = {array->name, .layout.is_record = layout->is_record,
                          .layout.is_listed = layout->is_listed, .shape = array->shape,
                          .order = array->order};
    uniqd_status status = prefix_error(array->name.text, layout_check_types(layout, err), err);
    for (unsigned i = 0; i < layout->count && status == UNIQD_OK; i++)
        status = (field_is_text(&layout->fields[i]) ? add_strings : add_numbers)(
            array, &layout->fields[i], &apart, err);
    if (status == UNIQD_OK) status = array_check_file(array, err);
    array_release(array);
    *array = apart;
    return status;
}

/* Text cannot be moved in blocks, so this transposes the indices, and gathers. */
static uniqd_status transpose_columns(struct array *array, enum order order, uniqd_error *err) {
    struct array indices = {array->name, .shape = array->shape, .length = array->length,
                            .order = array->order};
    uniqd_status status = layout_of_number(UNIQD_U64, &indices.layout, err);
    if (status == UNIQD_OK) status = array_reserve(&indices, err);
    for (uint64_t i = 0; status == UNIQD_OK && i < indices.length; i++)
        ((uint64_t *)indices.memory.start)[i] = i;
    if (status == UNIQD_OK) status = replace_by_copy(&indices, order, err);
    if (status == UNIQD_OK) status = array_fetch(array, err);
    if (status == UNIQD_OK)
        status = array_keep(array, (uint64_t *)indices.memory.start, indices.length, err);
    array->shape = indices.shape;
    array->order = order;
    array_release(&indices);
    return status;
}

uniqd_status array_decode_strings(struct array *array, uniqd_error *err) {
    return !array->columns && layout_text_count(&array->layout) ? unpack(array, err) : UNIQD_OK;
}

uniqd_status array_arrange(struct array *array, enum order order, uniqd_error *err) {
    TRY(array_decode_strings(array, err));
    if (array->columns && !array_lies_in(array, order)) TRY(transpose_columns(array, order, err));
    TRY(array_describe(array, err));
    if (array->columns || (array_lies_in(array, order) && can_be_viewed(array))) return UNIQD_OK;
    return replace_by_copy(array, order, err);
}

uniqd_status array_pack(struct array *array, uniqd_error *err) {
    const struct layout *layout = &array->layout;
    TRY(array_decode_strings(array, err));
    if (!array->columns &&
        (array->stride != layout->size || (layout->is_picked && layout->is_record)))
        return replace_by_copy(array, ORDER_C, err);
    return array_arrange(array, ORDER_C, err);
}

uniqd_status array_own(struct array *array, uniqd_error *err) {
    return replace_by_copy(array, array->order, err);
}

/* Gives *out the shape that the parts must share. */
static uniqd_status begin_records(const struct array *parts, unsigned count, struct array *out,
                                  uniqd_error *err) {
    out->layout.is_record = true;
    out->shape = parts->shape;
    out->length = parts->length;
    for (const struct array *part = parts; part < parts + count; part++) {
        if (part->layout.is_record)
            return error_set(err, UNIQD_E_INVALID,
                             "%s holds records, which cannot be a field of others",
                             part->name.text);
        if (!shapes_match(&part->shape, &out->shape))
            return error_set(err, UNIQD_E_INVALID,
                             "records need one shape, but those of '%s' and '%s' differ",
                             text_shortened(parts->layout.fields->name).text,
                             text_shortened(part->layout.fields->name).text);
    }
    return UNIQD_OK;
}

uniqd_status array_zip(struct array *parts, unsigned count, struct array *out, uniqd_error *err) {
    TRY(begin_records(parts, count, out, err));
    for (unsigned i = 0; i < count; i++) {
        TRY(array_arrange(&parts[i], ORDER_C, err));
        TRY(array_add_array(out, &parts[i], err));
    }
    return UNIQD_OK;
}

uniqd_status array_join(struct array *parts, unsigned count, struct array *out, uniqd_error *err) {
    for (unsigned i = 0; i < count; i++)
        if (parts[i].columns || layout_text_count(&parts[i].layout))
            return array_zip(parts, count, out, err);
    TRY(begin_records(parts, count, out, err));
    for (unsigned i = 0; i < count; i++) {
        TRY(array_describe(&parts[i], err));
        TRY(array_fetch(&parts[i], err));
        struct field field = parts[i].layout.fields[0];
        field.big_endian = false;
        TRY(layout_add(&out->layout, field, err));
    }
    TRY(array_reserve(out, err));
    for (unsigned i = 0; i < count; i++) TRY(move_all(&parts[i], out, &out->layout.fields[i], err));
    return UNIQD_OK;
}
