#include "kernels/stage.h"

#include <stdlib.h>

#include "proto/util/error.h"

enum { STAGE_ALIGNMENT = 256, STAGE_QUANTUM = 64 };

#define STAGE_ELEMENT_BYTES (3 * STAGE_BYTES)
/* Past this stride, copying elements one by one costs less than copying the gaps too. */
#define MAX_SPANNED_STRIDE (STAGE_BYTES / STAGE_QUANTUM)
/* The rest is for alignment, and for the element before a slice. */
#define STAGE_TOTAL_BYTES (STAGE_ELEMENT_BYTES + MIB)

void stage_release(struct stage *stage, struct backend *backend) {
    if (stage->memory) backend->ops->release(backend, stage->memory, STAGE_TOTAL_BYTES);
    stage->memory = NULL;
}

void stage_clear(struct stage *stage) { *stage = (struct stage){.memory = stage->memory}; }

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
        together ? MIN(STAGE_ELEMENT_BYTES / together, STAGE_BYTES / widest) : MAX_ARRAY_BYTES;
    return elements / STAGE_QUANTUM * STAGE_QUANTUM;
}

/* Room for a span, whose first element is aligned. */
static uniqd_status take(struct stage *stage, struct backend *backend, struct span span,
                         char **first, uniqd_error *err) {
    if (!stage->memory)
        TRY(backend->ops->alloc(backend, STAGE_TOTAL_BYTES, (void **)&stage->memory, err));
    const uint64_t at = round_up(stage->used + (uint64_t)-span.low, STAGE_ALIGNMENT);
    stage->used = at + (uint64_t)span.high;
    if (stage->used > STAGE_TOTAL_BYTES) return error_internal(err, "a step outgrew its stage");
    *first = stage->memory + at;
    return UNIQD_OK;
}

static uniqd_status copy_in(const struct task *task, enum role role, void *to, const void *from,
                            uint64_t bytes, uniqd_error *err) {
    return bytes ? backend_copy(task->backend, to, task->operands[role].gpu, from, bytes, err)
                 : UNIQD_OK;
}

uniqd_status stage_reader(struct stage *stage, const struct task *task, enum role role,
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
    TRY(take(stage, task->backend, span, &to, err));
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

uniqd_status stage_writer(struct stage *stage, const struct task *task, enum role role,
                          uint64_t start, uint64_t length, bool forced, struct writer *out,
                          uniqd_error *err) {
    const struct operand *operand = &task->operands[role];
    *out = (struct writer){.room = room_from(task, role, start, length), .size = operand->size};
    if (!out->room) return UNIQD_OK;
    out->data = operand_at(operand, start);
    if (is_in_reach(task, role) && !forced) return UNIQD_OK;
    TRY(take(stage, task->backend, span_of(out->room, out->size, out->size), &out->data, err));
    stage->windows[role] = out->data;
    return UNIQD_OK;
}

uniqd_status stage_deliver(struct stage *stage, const struct task *task, enum role role,
                           uint64_t start, uint64_t written, uniqd_error *err) {
    const struct operand *operand = &task->operands[role];
    /* Only what was written: the rest of the stage holds other users' data. */
    const uint64_t bytes = room_from(task, role, start, written) * operand->size;
    if (!stage->windows[role] || !bytes) return UNIQD_OK;
    return backend_copy(operand->gpu, operand_at(operand, start), task->backend,
                        stage->windows[role], bytes, err);
}

uniqd_status stage_slice(struct stage *stage, const struct task *task, uint64_t start,
                         struct slice *slice, uniqd_error *err) {
    struct reader a, b;
    TRY(stage_reader(stage, task, ROLE_INPUT, start, slice->length, slice->has_previous, &a, err));
    TRY(stage_reader(stage, task, ROLE_OTHER, start, slice->length, false, &b, err));
    slice->a = a.data;
    slice->b = b.data;
    slice->a_stride = a.stride;
    slice->b_stride = b.stride;
    return UNIQD_OK;
}
