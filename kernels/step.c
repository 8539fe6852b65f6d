#include "kernels/step.h"

#include "proto/error.h"

/* Each array's part of a stage starts with room for the element before the slice. */
enum { STAGE_LEAD = 256 };
#define STAGE_PART_BYTES (STAGE_LEAD + STAGE_BYTES)
#define STAGE_TOTAL_BYTES (ROLE_COUNT * STAGE_PART_BYTES)

void stage_release(struct stage *stage, struct backend *backend) {
    if (stage->memory) backend->ops->release(backend, stage->memory, STAGE_TOTAL_BYTES);
    stage->memory = NULL;
}

bool step_can_launch(const struct step *step) {
    const struct task *task = step->task;
    return task->backend->ops->launch && !task->staged && task->job->operation != UNIQD_OP_COPY;
}

static char *stage_part(const struct stage *stage, enum role role) {
    return stage->memory + role * STAGE_PART_BYTES + STAGE_LEAD;
}

/* A copy to or from a GPU is that GPU's to make. */
static uniqd_status move(const struct task *task, struct backend *gpu, void *to, const void *from,
                         uint64_t bytes, uniqd_error *err) {
    struct backend *mover = gpu ? gpu : task->backend;
    return bytes ? mover->ops->copy(mover, to, from, bytes, err) : UNIQD_OK;
}

static uniqd_status stage_input(const struct step *step, const struct stage *stage, enum role role,
                                const void **input, uniqd_error *err) {
    const struct task *task = step->task;
    if (!*input || operand_is_on(&task->operands[role], task->backend)) return UNIQD_OK;
    const uint64_t lead = step->slice.has_previous ? task->test.width : 0;
    char *part = stage_part(stage, role);
    TRY(move(task, task->operands[role].gpu, part - lead, (const char *)*input - lead,
             lead + step->slice.length * task->test.width, err));
    *input = part;
    return UNIQD_OK;
}

static uniqd_status run_staged(struct step *step, unsigned lane, struct stage *stage,
                               uniqd_error *err) {
    const struct task *task = step->task;
    struct backend *backend = task->backend;
    if (!stage->memory)
        TRY(backend->ops->alloc(backend, STAGE_TOTAL_BYTES, (void **)&stage->memory, err));

    struct slice slice = step->slice;
    TRY(stage_input(step, stage, ROLE_INPUT, &slice.a, err));
    TRY(stage_input(step, stage, ROLE_OTHER, &slice.b, err));
    const struct operand *output = &task->operands[ROLE_OUTPUT];
    if (slice.sink != SINK_GATHER || operand_is_on(output, backend))
        return backend->ops->run(backend, lane, &slice, &step->summary, err);

    slice.out = stage_part(stage, ROLE_OUTPUT);
    TRY(backend->ops->run(backend, lane, &slice, &step->summary, err));
    /* Only what this step wrote: the rest of the stage holds other users' data. */
    const uint64_t written = MIN(step->summary.count, slice.capacity);
    return move(task, output->gpu, step->slice.out, slice.out, written * task->test.width, err);
}

static uniqd_status run_copy(struct step *step, uniqd_error *err) {
    const struct task *task = step->task;
    struct backend *gpu = task->operands[ROLE_INPUT].gpu;
    if (!gpu) gpu = task->operands[ROLE_OUTPUT].gpu;
    step->summary.count = step->slice.length;
    return move(task, gpu, step->slice.out, step->slice.a, step->slice.length * task->test.width,
                err);
}

uniqd_status step_run(struct step *step, unsigned lane, struct stage *stage, uniqd_error *err) {
    const struct task *task = step->task;
    if (task->job->operation == UNIQD_OP_COPY) return run_copy(step, err);
    if (task->staged) return run_staged(step, lane, stage, err);
    return task->backend->ops->run(task->backend, lane, &step->slice, &step->summary, err);
}
