#include "client/files/arrays/take.h"

#include "client/files/arrays/columns.h"
#include "client/files/arrays/strings.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

/* Each may miss the cache. */
enum { TAKEN_PER_THREAD = 1 << 15 };

struct element_gather {
    const uint64_t *indices;
    const char *from;
    uint64_t stride, size;
    char *to;
};

static void copy_elements(void *context, uint64_t first, uint64_t end) {
    const struct element_gather *gather = context;
    for (uint64_t i = first; i < end; i++)
        memcpy(gather->to + i * gather->size, gather->from + gather->indices[i] * gather->stride,
               gather->size);
}

static uniqd_status take_part(const struct array_part *part, uint32_t items,
                              const uint64_t *indices, uint64_t count, struct array_part *out,
                              uniqd_error *err) {
    if (!part->view.type) return UNIQD_OK;
    TRY(part_reserve(part->view.type, items, count, out, err));
    uniqd_parallel_for(count, TAKEN_PER_THREAD, copy_elements,
                       &(struct element_gather){indices, part_at(part, 0), part_stride(part),
                                                part_stride(out), out->memory.start});
    return UNIQD_OK;
}

struct text_gather {
    const uint64_t *indices;
    const struct array_column *from;
    uint64_t *offsets;
    char *to; /* NULL while the lengths are found */
};

static void copy_texts(void *context, uint64_t first, uint64_t end) {
    const struct text_gather *gather = context;
    for (uint64_t i = first; i < end; i++) {
        const struct cell text = column_text(gather->from, gather->indices[i]);
        if (gather->to) memcpy(gather->to + gather->offsets[i], text.start, cell_bytes(text));
        else gather->offsets[i + 1] = cell_bytes(text);
    }
}

static uniqd_status take_column(const struct array_column *column, uint32_t items,
                                const uint64_t *indices, uint64_t count, struct array_column *out,
                                uniqd_error *err) {
    TRY(take_part(&column->missing, 0, indices, count, &out->missing, err));
    if (!column->offsets.view.type)
        return take_part(&column->values, items, indices, count, &out->values, err);
    TRY(part_reserve(UNIQD_U64, 0, count + 1, &out->offsets, err));
    struct text_gather gather = {indices, column, .offsets = (uint64_t *)out->offsets.memory.start};
    uniqd_parallel_for(count, TAKEN_PER_THREAD, copy_texts, &gather);
    TRY(part_reserve(UNIQD_U8, 0, offsets_from_lengths(gather.offsets, count), &out->values, err));
    gather.to = out->values.memory.start;
    uniqd_parallel_for(count, TAKEN_PER_THREAD, copy_texts, &gather);
    return UNIQD_OK;
}

uniqd_status array_take(const struct array *array, const uint64_t *indices, uint64_t count,
                        struct array *out, uniqd_error *err) {
    *out = (struct array){array->name, .shape = {1, {count}}, .length = count};
    if (!array->columns) {
        TRY(layout_copy(&array->layout, false, &out->layout, err));
        TRY(array_reserve(out, err));
        uniqd_parallel_for(count, TAKEN_PER_THREAD, copy_elements,
                           &(struct element_gather){indices, array->data, array->stride,
                                                    out->stride, out->memory.start});
        return array_check_file(array, err);
    }
    out->layout.is_record = array->layout.is_record;
    for (unsigned i = 0; i < array->layout.count; i++) {
        const struct field *field = &array->layout.fields[i];
        TRY(array_add_column(out, *field, &(struct array_column){0}, err));
        TRY(take_column(array_column(array, i), field->count, indices, count, &out->columns[i],
                        err));
    }
    return array_check_file(array, err);
}

uniqd_status array_keep(struct array *array, const uint64_t *indices, uint64_t count,
                        uniqd_error *err) {
    struct array kept;
    const uniqd_status status = array_take(array, indices, count, &kept, err);
    array_release(array);
    *array = kept;
    return status;
}
