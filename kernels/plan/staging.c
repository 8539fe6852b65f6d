#include "kernels/plan/staging.h"

#include <stdlib.h>

#include "proto/model/columns.h"
#include "proto/util/error.h"

enum { STAGING_ALIGNMENT = 256, STAGING_MULTIPLE = 64 };

#define STAGING_ELEMENT_BYTES (3 * STAGING_BYTES)
/* Past this stride, copying elements one by one costs less than copying the gaps too. */
#define MAX_SPANNED_STRIDE (STAGING_BYTES / STAGING_MULTIPLE)
/* The rest is for alignment, and for the element before a slice. */
#define STAGING_TOTAL_BYTES (STAGING_ELEMENT_BYTES + MIB)

void staging_release(struct staging *staging, struct backend *backend) {
    if (staging->memory) backend->ops->release(backend, staging->memory, staging->bytes);
    staging->memory = NULL;
}

void staging_clear(struct staging *staging) {
    *staging = (struct staging){staging->memory, staging->bytes,
                                .is_for_one_task = staging->is_for_one_task};
}

static bool is_accessible(const struct task *task, enum role role) {
    return operand_is_on(&task->operands[role], task->backend);
}

/* The staging space that elements take: all together, and the most of one array. */
struct pitches {
    uint64_t together, widest;
};

static uint64_t pitch_of(const struct operand *operand) {
    return MIN(MAX(operand->size, (uint64_t)llabs(operand->stride)), MAX_SPANNED_STRIDE);
}

static void add_pitch(struct pitches *pitches, uint64_t pitch) {
    pitches->together += pitch;
    pitches->widest = MAX(pitches->widest, pitch);
}

static uint64_t elements_that_fit(struct pitches pitches) {
    const uint64_t elements = pitches.together ? MIN(STAGING_ELEMENT_BYTES / pitches.together,
                                                     STAGING_BYTES / pitches.widest)
                                               : MAX_ARRAY_BYTES;
    return elements / STAGING_MULTIPLE * STAGING_MULTIPLE;
}

/* Inaccessible columns are staged one at a time, in the same space. */
static uint64_t column_pitch(const struct task *task, unsigned roles) {
    uint64_t widest = 0;
    FOR_EACH_ROLE_IN (role, roles & task->roles) {
        if (!task->operands[role].is_zip) continue;
        for (uint32_t i = 0; i < array_child_count(job_array(task->job, role)); i++) {
            const struct operand column = task_child(task, role, i);
            if (!operand_is_on(&column, task->backend)) widest = MAX(widest, pitch_of(&column));
        }
    }
    return widest;
}

uint64_t staging_capacity(const struct task *task, unsigned roles, unsigned forced) {
    struct pitches pitches = {0};
    FOR_EACH_ROLE_IN (role, roles & task->roles) {
        const struct operand *operand = &task->operands[role];
        if (is_accessible(task, role) && !(forced >> role & 1)) continue;
        if (role == ROLE_OTHER && !operand->stride) continue; /* a scalar */
        add_pitch(&pitches, pitch_of(operand));
    }
    add_pitch(&pitches, column_pitch(task, roles));
    return elements_that_fit(pitches);
}

uint64_t staging_pair_capacity(const struct backend *backend, const struct operand *a,
                               const struct operand *b) {
    struct pitches pitches = {0};
    if (!operand_is_on(a, backend)) add_pitch(&pitches, pitch_of(a));
    if (!operand_is_on(b, backend)) add_pitch(&pitches, pitch_of(b));
    return elements_that_fit(pitches);
}

static uint64_t staged_bytes(const uniqd_array *array) {
    const struct span span = array_span(array);
    return (uint64_t)(span.high - span.low) + STAGING_ALIGNMENT;
}

/* A step stages each array at most once, and an accessible one only if it is written. */
static uint64_t most_staged_bytes(const struct task *task) {
    uint64_t bytes = 0;
    FOR_EACH_ROLE_IN (role, task->roles) {
        const uniqd_array *array = job_array(task->job, role);
        if (role_is_written(role) || !is_accessible(task, role)) bytes += staged_bytes(array);
        for (uint32_t i = 0; i < array_child_count(array) && bytes < STAGING_TOTAL_BYTES; i++) {
            const struct operand child = task_child(task, role, i);
            if (!operand_is_on(&child, task->backend)) bytes += staged_bytes(array->children + i);
        }
    }
    return MIN(bytes, STAGING_TOTAL_BYTES);
}

/* Takes space for a span, whose first element is aligned. */
static uniqd_status take(const struct step_context *ctx, struct span span, char **first) {
    struct staging *staging = ctx->staging;
    if (!staging->memory) {
        staging->bytes =
            staging->is_for_one_task ? most_staged_bytes(ctx->task) : STAGING_TOTAL_BYTES;
        TRY(CALL_BACKEND(ctx, alloc, staging->bytes, (void **)&staging->memory));
    }
    const uint64_t at = round_up(staging->used + (uint64_t)-span.low, STAGING_ALIGNMENT);
    staging->used = at + (uint64_t)span.high;
    if (staging->used > staging->bytes)
        return error_internal(ctx->err, "a step outgrew its staging buffer");
    *first = staging->memory + at;
    return UNIQD_OK;
}

static uniqd_status copy_in(const struct step_context *ctx, const struct operand *operand, void *to,
                            const void *from, uint64_t bytes) {
    if (!bytes) return UNIQD_OK;
    return backend_copy(ctx->task->backend, to, operand->gpu, from, bytes, ctx->err);
}

static uniqd_status copy_out(const struct step_context *ctx, const struct operand *operand,
                             uint64_t start, const void *from, uint64_t length) {
    return backend_copy(operand->gpu, operand_at(operand, start), ctx->task->backend, from,
                        length * operand->size, ctx->err);
}

uniqd_status staging_read(const struct step_context *ctx, const struct operand *operand,
                          int64_t start, uint64_t length, bool has_previous, struct reader *out) {
    const char *from = operand_at(operand, (uint64_t)start);
    *out = (struct reader){from, operand->stride, operand->size};
    if (!from || !length || operand_is_on(operand, ctx->task->backend)) return UNIQD_OK;

    const bool by_element = (uint64_t)llabs(operand->stride) > MAX_SPANNED_STRIDE;
    if (by_element) out->stride = operand->size;
    struct span span = span_of(length, out->stride, operand->size);
    if (has_previous)
        span =
            (struct span){MIN(span.low, -out->stride), MAX(span.high, operand->size - out->stride)};
    char *to;
    TRY(take(ctx, span, &to));
    out->data = to;
    if (!by_element)
        return copy_in(ctx, operand, to + span.low, from + span.low,
                       (uint64_t)(span.high - span.low));
    for (int64_t i = has_previous ? -1 : 0; i < (int64_t)length; i++)
        TRY(copy_in(ctx, operand, to + i * out->stride, from + i * operand->stride, operand->size));
    return UNIQD_OK;
}

/* Zips */

/* Whether some byte of it is in no field, or in a flag. */
static bool needs_clearing(const uniqd_record *record) {
    uint64_t covered = 0;
    for (const uniqd_field *field = record->fields; field < record->fields + record->field_count;
         field++)
        if (field->type != UNIQD_MISSING) covered += type_size(field->type) * MAX(field->count, 1);
    return covered < record->size;
}

/* Runs the pass on the columns that it has, and leaves it with none. */
static uniqd_status flush_columns(const struct step_context *ctx, struct pass *pass) {
    struct outcome unused;
    if (!pass->zip.column_count) return UNIQD_OK;
    TRY(CALL_BACKEND(ctx, pass, ctx->stream, pass, &unused));
    pass->zip.column_count = 0;
    pass->zip.clears = false;
    return UNIQD_OK;
}

/* `field` says where it goes in a record; this adds where it lies. */
static uniqd_status move_column(const struct step_context *ctx, enum role role, uint32_t index,
                                struct zip_column field, int64_t start, struct pass *pass) {
    const struct operand column = task_child(ctx->task, role, index);
    const bool is_staged = !operand_is_on(&column, ctx->task->backend);
    const uint64_t used = ctx->staging->used;
    field.is_bits = job_array(ctx->task->job, role)->children[index].type == UNIQD_BITS;
    if (column.size != field.size) return error_internal(ctx->err, "text was staged with no codes");
    struct reader reader = {.stride = column.size};
    if (field.is_bits) {
        field.first_bit = start % 8;
        TRY(staging_read(ctx, &column, start / 8, divide_up(field.first_bit + pass->length, 8),
                         false, &reader));
    } else if (is_staged && pass->zip.unzips) {
        TRY(take(ctx, span_of(pass->length, column.size, column.size), (char **)&reader.data));
    } else {
        TRY(staging_read(ctx, &column, start, pass->length, false, &reader));
    }
    field.data = (char *)reader.data;
    field.stride = reader.stride;
    pass->zip.columns[pass->zip.column_count++] = field;
    if (is_staged || pass->zip.column_count == PASS_COLUMNS) TRY(flush_columns(ctx, pass));
    ctx->staging->used = used;
    if (!is_staged || !pass->zip.unzips) return UNIQD_OK;
    return copy_out(ctx, &column, (uint64_t)start, reader.data, pass->length);
}

static uniqd_status move_columns(const struct step_context *ctx, enum role role, int64_t start,
                                 uint64_t length, char *records, bool unzips) {
    const uniqd_record *record = job_array(ctx->task->job, role)->record;
    struct pass pass = {.kind = PASS_ZIP,
                        .length = length,
                        .zip = {records, record->size, .unzips = unzips,
                                .clears = !unzips && needs_clearing(record)}};
    if (!length) return UNIQD_OK;
    FOR_EACH_COLUMN (column, record) {
        const uniqd_field *field = &record->fields[column.values];
        const struct zip_column values = {.size = type_size(field->type) * MAX(field->count, 1),
                                          .offset = field->offset};
        TRY(move_column(ctx, role, column.values, values, start, &pass));
        if (column.missing == NO_FIELD) continue;
        /* An output is zipped only so that what the job does not write comes back as it was. */
        const struct zip_column flags = {.size = 1,
                                         .offset = record->fields[column.missing].offset,
                                         .is_flag = true,
                                         .is_of_time = type_is_time(field->type),
                                         .value_size = role_is_written(role) ? 0 : values.size,
                                         .value_offset = values.offset};
        TRY(move_column(ctx, role, column.missing, flags, start, &pass));
    }
    return flush_columns(ctx, &pass);
}

uniqd_status staging_zip(const struct step_context *ctx, enum role role, int64_t start,
                         uint64_t length, char *records) {
    return move_columns(ctx, role, start, length, records, false);
}

uniqd_status staging_unzip(const struct step_context *ctx, enum role role, uint64_t start,
                           uint64_t length, char *records) {
    return move_columns(ctx, role, (int64_t)start, length, records, true);
}

/* Roles */

uniqd_status staging_reader(const struct step_context *ctx, enum role role, uint64_t start,
                            uint64_t length, bool has_previous, struct reader *out) {
    const struct operand *operand = &ctx->task->operands[role];
    if (!operand->is_zip)
        return staging_read(ctx, operand, (int64_t)start, length, has_previous, out);
    const int64_t before = has_previous ? operand->size : 0;
    char *first;
    TRY(take(ctx, (struct span){-before, (int64_t)(length * operand->size)}, &first));
    *out = (struct reader){first, operand->size, operand->size};
    return staging_zip(ctx, role, (int64_t)start - has_previous, length + has_previous,
                       first - before);
}

static uint64_t capacity_from(const struct task *task, enum role role, uint64_t start,
                              uint64_t most) {
    const uniqd_array *array = job_array(task->job, role);
    return array && start < array->length ? MIN(array->length - start, most) : 0;
}

uniqd_status staging_writer(const struct step_context *ctx, enum role role, uint64_t start,
                            uint64_t length, bool forced, struct writer *out) {
    const struct operand *operand = &ctx->task->operands[role];
    *out = (struct writer){.capacity = capacity_from(ctx->task, role, start, length),
                           .size = operand->size};
    if (!out->capacity) return UNIQD_OK;
    out->data = operand_at(operand, start);
    if (is_accessible(ctx->task, role) && !forced) return UNIQD_OK;
    TRY(take(ctx, span_of(out->capacity, out->size, out->size), &out->data));
    ctx->staging->windows[role] = out->data;
    return UNIQD_OK;
}

uniqd_status staging_deliver(const struct step_context *ctx, enum role role, uint64_t start,
                             uint64_t written) {
    const struct operand *operand = &ctx->task->operands[role];
    /* Only what was written: the rest of the buffer holds other users' data. */
    const uint64_t length = capacity_from(ctx->task, role, start, written);
    char *window = ctx->staging->windows[role];
    if (!window || !length) return UNIQD_OK;
    if (operand->is_zip) return staging_unzip(ctx, role, start, length, window);
    return copy_out(ctx, operand, start, window, length);
}

uniqd_status staging_slice(const struct step_context *ctx, uint64_t start, struct slice *slice) {
    struct reader a, b;
    TRY(staging_reader(ctx, ROLE_INPUT, start, slice->length, slice->has_previous, &a));
    TRY(staging_reader(ctx, ROLE_OTHER, start, slice->length, false, &b));
    slice->a = a.data;
    slice->b = b.data;
    slice->a_stride = a.stride;
    slice->b_stride = b.stride;
    return UNIQD_OK;
}
