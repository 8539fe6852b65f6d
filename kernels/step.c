#include "kernels/step.h"

#include "kernels/direct_zips.h"
#include "kernels/plan/plan.h"
#include "kernels/whole_zips.h"
#include "proto/util/error.h"

bool step_can_launch(const struct step *step) {
    const struct task *task = step->task;
    return step->kind == STEP_SLICE && task->backend->ops->launch && !task->staged &&
           task->job->operation != UNIQD_OP_COPY;
}

/* Every staged step of a compaction must call this, once it has read its input. It waits for the
 * earlier steps and gives their count; or false if any so far has failed. */
static bool await_offset(const struct step *step, bool failed, uint64_t *count_before) {
    struct running_offset *offset = step->offset;
    pthread_mutex_lock(&offset->lock);
    while (offset->reached != step->start) pthread_cond_wait(&offset->moved, &offset->lock);
    *count_before = offset->count;
    offset->reached += step->slice.length;
    offset->count += step->summary.count;
    failed = offset->has_failed |= failed;
    pthread_cond_broadcast(&offset->moved);
    pthread_mutex_unlock(&offset->lock);
    return !failed;
}

static uniqd_status run_in_staging(const struct step_context *ctx, struct step *step) {
    struct slice slice = step->slice;
    struct writer output;
    staging_clear(ctx->staging);
    TRY(staging_slice(ctx, step->start, &slice));
    TRY(staging_writer(ctx, ROLE_OUTPUT, 0, slice.length, true, &output));
    slice.out = output.data;
    slice.capacity = output.capacity;
    return CALL_BACKEND(ctx, run, ctx->stream, &slice, &step->summary);
}

/* In place, while nothing has been dropped. The next step may be reading this one's last element.
 */
static bool changes_nothing(const struct step *step, uint64_t count_before) {
    const struct operand *from = &step->task->operands[ROLE_INPUT],
                         *to = &step->task->operands[ROLE_OUTPUT];
    return count_before + step->summary.count == step->start + step->slice.length && !to->is_zip &&
           to->data == from->data && to->gpu == from->gpu && to->stride == from->stride;
}

static uniqd_status run_staged(const struct step_context *ctx, struct step *step) {
    const uniqd_status status = run_in_staging(ctx, step);
    uint64_t pos;
    if (step->slice.sink != SINK_COMPACT || !await_offset(step, status != UNIQD_OK, &pos))
        return status;
    if (changes_nothing(step, pos)) return UNIQD_OK;
    return staging_deliver(ctx, ROLE_OUTPUT, pos, step->summary.count);
}

static uniqd_status run_copy(struct step *step, uniqd_error *err) {
    const struct task *task = step->task;
    const struct operand *from = &task->operands[ROLE_INPUT], *to = &task->operands[ROLE_OUTPUT];
    step->summary.count = step->slice.length;
    return backend_copy(to->gpu || from->gpu ? to->gpu : task->backend, step->slice.out, from->gpu,
                        step->slice.a, step->slice.length * from->size, err);
}

static uniqd_status open_subtask(struct subtask *subtask, struct backend *backend,
                                 uniqd_error *err) {
    TRY(task_open(&subtask->task, &subtask->job, subtask->gpus, err));
    subtask->task.child_gpus = subtask->child_gpus;
    subtask->task.texts = subtask->texts;
    subtask->task.key_columns = subtask->key_columns;
    subtask->task.key_column_count = subtask->key_column_count;
    return task_place(&subtask->task, backend, err);
}

static void close_subtask(struct plan *plan) {
    if (plan->subtask) task_close(&plan->subtask->task);
    plan->subtask = NULL;
}

/* Subtasks are opened and closed here, since either can take long. */
static uniqd_status run_plan(const struct step_context *ctx, uint64_t quantum_us) {
    struct plan *plan = ctx->plan;
    close_subtask(plan);
    uniqd_status status = plan_advance(ctx, quantum_us);
    if (status == UNIQD_OK && plan->subtask)
        status = open_subtask(plan->subtask, ctx->task->backend, ctx->err);
    if (status != UNIQD_OK) close_subtask(plan);
    return status;
}

uniqd_status step_run(struct step *step, unsigned stream, struct staging *staging,
                      uniqd_error *err) {
    const struct task *task = step->task;
    struct backend *backend = task->backend;
    if (step->kind == STEP_COMPILE) {
        const struct program_use use = task_program_use(task);
        return backend->ops->prepare(backend, &use, true, &step->slice.predicate.kernel, err);
    }
    const struct step_context ctx = {task, task->plan, stream, staging, err};
    if (step->kind == STEP_PLAN) return run_plan(&ctx, step->quantum_us);
    if (task->job->operation == UNIQD_OP_COPY) return run_copy(step, err);
    if (task->staged) return run_staged(&ctx, step);
    return backend->ops->run(backend, stream, &step->slice, &step->summary, err);
}

/* Reading the clock after each chunk would be a tenth of a small distinct. Other plans may have
 * work that their cost leaves out, such as zeroing bins or growing a set. */
static bool is_too_short_to_time(const struct task *task, const struct step *step) {
    enum { MAX_BYTES = 64 * KIB };
    return task->job->operation == UNIQD_OP_DISTINCT && step->task == task &&
           !task->backend->is_gpu && step->bytes <= MAX_BYTES;
}

static uniqd_status run_all_steps(struct task *task, struct staging *staging, uniqd_error *err) {
    const uint64_t deadline = deadline_after(task->job->timeout_us);
    for (const struct task *staged_for = task; task_has_step(task);) {
        if (deadline != NO_DEADLINE && now_us() >= deadline && !task_must_finish(task))
            return task_overdue(task->job, err);
        struct step step;
        task_take_step(task, &step);
        if (is_too_short_to_time(task, &step)) step.quantum_us = NO_DEADLINE;
        if (step.task != staged_for) staging_release(staging, task->backend);
        staged_for = step.task;
        TRY(step_run(&step, 0, staging, err));
        task_merge(task, &step);
        if (task_has_step(task) && !task_must_finish(task)) TRY(job_check_stop(task->job, err));
    }
    return UNIQD_OK;
}

static uniqd_status run_to_end(struct task *task, struct backend *backend, uniqd_result *out,
                               uniqd_error *err) {
    struct staging staging = {.is_for_one_task = true};
    uniqd_status status = task_place(task, backend, err);
    if (status == UNIQD_OK) status = run_all_steps(task, &staging, err);
    if (status == UNIQD_OK) status = task_result(task, out, err);
    staging_release(&staging, backend);
    return status;
}

static uniqd_status run_packed(struct task *task, struct backend *backend, uniqd_result *out,
                               uniqd_error *err) {
    if (!suits_whole_zips(task, backend)) return run_to_end(task, backend, out, err);
    struct whole_zips zips;
    const uniqd_status opened = whole_zips_open(&zips, task, backend, false, err);
    /* Staging needs room for only a chunk. */
    if (opened == UNIQD_E_NOMEM) return run_to_end(task, backend, out, err);
    TRY(opened);
    const uniqd_status status = run_to_end(task, backend, out, err);
    const uniqd_status delivered =
        status_has_result(status) ? whole_zips_deliver(&zips, out, err) : UNIQD_OK;
    whole_zips_close(&zips, task);
    return delivered == UNIQD_OK ? status : delivered;
}

uniqd_status task_run(struct task *task, struct backend *backend, uniqd_result *out,
                      uniqd_error *err) {
    if (!backend->is_gpu || !task_has_zips(task)) return run_to_end(task, backend, out, err);
    struct slice_columns columns;
    TRY(direct_zips_try(&columns, task, backend, err));
    const uniqd_status status = (task->columns ? run_to_end : run_packed)(task, backend, out, err);
    task->columns = NULL;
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
