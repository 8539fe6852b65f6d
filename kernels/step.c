#include "kernels/step.h"

#include "kernels/plan.h"
#include "proto/util/error.h"

bool step_can_launch(const struct step *step) {
    const struct task *task = step->task;
    return step->kind == STEP_SLICE && task->backend->ops->launch && !task->staged &&
           task->job->operation != UNIQD_OP_COPY;
}

static uniqd_status run_in_stage(struct step *step, unsigned lane, struct stage *stage,
                                 uniqd_error *err) {
    const struct task *task = step->task;
    struct slice slice = step->slice;
    struct writer output;
    stage_clear(stage);
    TRY(stage_slice(stage, task, step->start, &slice, err));
    TRY(stage_writer(stage, task, ROLE_OUTPUT, 0, slice.length, true, &output, err));
    slice.out = output.data;
    slice.capacity = output.room;
    return task->backend->ops->run(task->backend, lane, &slice, &step->summary, err);
}

static uniqd_status run_staged(struct step *step, unsigned lane, struct stage *stage,
                               uniqd_error *err) {
    const uniqd_status status = run_in_stage(step, lane, stage, err);
    const uint64_t count = step->summary.count;
    uint64_t place;
    if (step->slice.sink != SINK_GATHER || !relay_pass(step->relay, step->start, step->slice.length,
                                                       count, status != UNIQD_OK, &place))
        return status;
    return stage_deliver(stage, step->task, ROLE_OUTPUT, place, count, err);
}

static uniqd_status run_copy(struct step *step, uniqd_error *err) {
    const struct task *task = step->task;
    const struct operand *from = &task->operands[ROLE_INPUT], *to = &task->operands[ROLE_OUTPUT];
    step->summary.count = step->slice.length;
    return backend_copy(to->gpu || from->gpu ? to->gpu : task->backend, step->slice.out, from->gpu,
                        step->slice.a, step->slice.length * from->size, err);
}

uniqd_status step_run(struct step *step, unsigned lane, struct stage *stage, uniqd_error *err) {
    const struct task *task = step->task;
    struct backend *backend = task->backend;
    if (step->kind == STEP_COMPILE) {
        const struct program_use use = task_program_use(task);
        return backend->ops->prepare(backend, &use, true, &step->slice.test.kernel, err);
    }
    if (step->kind == STEP_TURN)
        return plan_advance(&(struct turn){task->plan, task, lane, stage, err}, step->turn_us);
    if (task->job->operation == UNIQD_OP_COPY) return run_copy(step, err);
    if (task->staged) return run_staged(step, lane, stage, err);
    return backend->ops->run(backend, lane, &step->slice, &step->summary, err);
}

static uniqd_status run_all_steps(struct task *task, struct stage *stage, uniqd_error *err) {
    const uint64_t deadline = deadline_after(task->job->timeout_us);
    while (task_has_step(task)) {
        if (deadline != NO_DEADLINE && now_us() >= deadline && !task_must_finish(task))
            return task_overdue(task->job, err);
        struct step step;
        task_take_step(task, &step);
        TRY(step_run(&step, 0, stage, err));
        task_merge(task, &step);
        if (task_has_step(task) && !task_must_finish(task)) TRY(job_check_stop(task->job, err));
    }
    return UNIQD_OK;
}

uniqd_status task_run(struct task *task, struct backend *cpu, uniqd_result *out, uniqd_error *err) {
    struct stage stage = {0};
    uniqd_status status = task_place(task, cpu, err);
    if (status == UNIQD_OK) status = run_all_steps(task, &stage, err);
    if (status == UNIQD_OK) status = task_result(task, out, err);
    stage_release(&stage, cpu);
    return status;
}

uniqd_status task_run_on_host(const uniqd_job *job, struct backend *cpu, uniqd_result *out,
                              uniqd_error *err) {
    struct task task;
    uniqd_status status = task_open(&task, job, (struct backend *[ROLE_COUNT]){0}, err);
    if (status == UNIQD_OK) status = task_run(&task, cpu, out, err);
    task_close(&task);
    return status;
}
