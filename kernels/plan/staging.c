#include "kernels/plan/staging.h"

#include <stdlib.h>

#include "proto/util/error.h"

enum { STAGE_ALIGNMENT = 256, STAGE_QUANTUM = 64 };

#define STAGE_ELEMENT_BYTES (3 * STAGING_BYTES)
/* Past this stride, copying elements one by one costs less than copying the gaps too. */
#define MAX_SPANNED_STRIDE (STAGING_BYTES / STAGE_QUANTUM)
/* The rest is for alignment, and for the element before a slice. */
#define STAGE_TOTAL_BYTES (STAGE_ELEMENT_BYTES + MIB)

void staging_release(struct staging *staging, struct backend *backend) {
    if (staging->memory) backend->ops->release(backend, staging->memory, STAGE_TOTAL_BYTES);
    staging->memory = NULL;
}

void stage_clear(struct staging *staging) {
    *staging = (struct staging){.memory = staging->memory};
}

static bool is_in_reach(const struct task *task, enum role role) {
    return operand_is_on(&task->operands[role], task->backend);
}

uint64_t stage_capacity(const struct task *task, unsigned roles, unsigned forced) {
    uint64_t together = 0, widest = 0;
    FOR_EACH_ROLE (role) {
        const struct operand *operand = &task->operands[role];
        if (!(roles >> role & 1) || !operand->size) continue;
        if (is_in_reach(task, role) && !(forced >> role & 1)) continue;
        const uint64_t pitch =
            MIN(MAX(operand->size, (uint64_t)llabs(operand->stride)), MAX_SPANNED_STRIDE);
        together += pitch;
        widest = MAX(widest, pitch);
    }
    const uint64_t elements =
        together ? MIN(STAGE_ELEMENT_BYTES / together, STAGING_BYTES / widest) : MAX_ARRAY_BYTES;
    return elements / STAGE_QUANTUM * STAGE_QUANTUM;
}

/* Room for a span, whose first element is aligned. */
static uniqd_status take(struct staging *staging, struct backend *backend, struct span span,
                         char **first, uniqd_error *err) {
    if (!staging->memory)
        TRY(backend->ops->alloc(backend, STAGE_TOTAL_BYTES, (void **)&staging->memory, err));
    const uint64_t at = round_up(staging->used + (uint64_t)-span.low, STAGE_ALIGNMENT);
    staging->used = at + (uint64_t)span.high;
    if (staging->used > STAGE_TOTAL_BYTES) return error_internal(err, "a step outgrew its stage");
    *first = staging->memory + at;
    return UNIQD_OK;
}

static uniqd_status copy_in(const struct task *task, enum role role, void *to, const void *from,
                            uint64_t bytes, uniqd_error *err) {
    return bytes ? backend_copy(task->backend, to, task->operands[role].gpu, from, bytes, err)
                 : UNIQD_OK;
}

uniqd_status stage_reader(struct staging *staging, const struct task *task, enum role role,
                          uint64_t start, uint64_t length, bool has_previous, struct reader *out,
                          uniqd_error *err) {
    const struct operand *operand = &task->operands[role];
    const char *from = operand_at(operand, start);
    *out = (struct reader){from, operand->stride, operand->size};
    if (!from || is_in_reach(task, role)) return UNIQD_OK;

    const bool by_element = (uint64_t)llabs(operand->stride) > MAX_SPANNED_STRIDE;
    if (by_element) out->stride = operand->size;
    struct span span = span_of(length, out->stride, operand->size);
    if (has_previous)
        span =
            (struct span){MIN(span.low, -out->stride), MAX(span.high, operand->size - out->stride)};
    char *to;
    TRY(take(staging, task->backend, span, &to, err));
    out->data = to;
    if (!by_element)
        return copy_in(task, role, to + span.low, from + span.low, (uint64_t)(span.high - span.low),
                       err);
    for (int64_t i = has_previous ? -1 : 0; i < (int64_t)length; i++)
        TRY(copy_in(task, role, to + i * out->stride, from + i * operand->stride, operand->size,
                    err));
    return UNIQD_OK;
}

static uint64_t room_from(const struct task *task, enum role role, uint64_t start, uint64_t most) {
    const uniqd_array *array = job_array(task->job, role);
    return array && start < array->length ? MIN(array->length - start, most) : 0;
}

uniqd_status stage_writer(struct staging *staging, const struct task *task, enum role role,
                          uint64_t start, uint64_t length, bool forced, struct writer *out,
                          uniqd_error *err) {
    const struct operand *operand = &task->operands[role];
    *out = (struct writer){.capacity = room_from(task, role, start, length), .size = operand->size};
    if (!out->capacity) return UNIQD_OK;
    out->data = operand_at(operand, start);
    if (is_in_reach(task, role) && !forced) return UNIQD_OK;
    TRY(take(staging, task->backend, span_of(out->capacity, out->size, out->size), &out->data,
             err));
    staging->windows[role] = out->data;
    return UNIQD_OK;
}

uniqd_status stage_deliver(struct staging *staging, const struct task *task, enum role role,
                           uint64_t start, uint64_t written, uniqd_error *err) {
    const struct operand *operand = &task->operands[role];
    /* Only what was written: the rest of the stage holds other users' data. */
    const uint64_t bytes = room_from(task, role, start, written) * operand->size;
    if (!staging->windows[role] || !bytes) return UNIQD_OK;
    return backend_copy(operand->gpu, operand_at(operand, start), task->backend,
                        staging->windows[role], bytes, err);
}

uniqd_status stage_slice(struct staging *staging, const struct task *task, uint64_t start,
                         struct slice *slice, uniqd_error *err) {
    struct reader a, b;
    TRY(stage_reader(staging, task, ROLE_INPUT, start, slice->length, slice->has_previous, &a,
                     err));
    TRY(stage_reader(staging, task, ROLE_OTHER, start, slice->length, false, &b, err));
    slice->a = a.data;
    slice->b = b.data;
    slice->a_stride = a.stride;
    slice->b_stride = b.stride;
    return UNIQD_OK;
}
