/* A task: a valid job, bound to memory and a back end, cut into steps whose results merge.
 *
 * Most jobs take a single pass, whose steps are slices. The rest follow a plan; see plan/plan.h.
 */
#pragma once

#include "kernels/plan/task_state.h"

enum step_kind {
    STEP_SLICE,   /* or a chunk of a copy */
    STEP_PLAN,    /* of the plan */
    STEP_COMPILE, /* the predicate's program */
};

struct step {
    const struct task *task;
    enum step_kind kind;
    uint64_t start;
    struct running_offset *offset; /* the task's */
    uint64_t bytes;                /* what it costs at worst, as a plain read of so many */
    uint64_t quantum_us;           /* how long a STEP_PLAN may run; the caller may raise it */
    struct slice slice;
    struct summary summary;
};

/* The job's arrays have data, on the GPU given for their role or, with NULL, in host memory. The
 * job must outlive the task. Close the task even if this or task_place() fails. */
uniqd_status task_open(struct task *task, const uniqd_job *job,
                       struct backend *const gpus[ROLE_COUNT], uniqd_error *err);
/* The same in two parts. The first parses the job's expression, if any, and on failure leaves
 * nothing to free. The task takes over the predicate's program. */
uniqd_status task_lower(const uniqd_job *job, struct predicate *out, uniqd_error *err);
void task_init(struct task *task, const uniqd_job *job, struct backend *const gpus[ROLE_COUNT],
               struct predicate predicate);
/* Whether task_lower() surely takes no more than some tens of microseconds. */
bool task_lowers_quickly(const uniqd_job *job);
/* For a task that is about to be closed: gives its predicate, for another task_init(). */
struct predicate task_take_predicate(struct task *task);

/* For an open task, not of distinct: whether its predicate and outputs allow a single pass on
 * that back end or, with NULL, on any. */
bool task_is_single_pass(const struct task *task, const struct backend *backend);

uniqd_status task_place(struct task *task, struct backend *backend, uniqd_error *err);
/* Leaves it with no job, and nothing to close. Can block, if the task has had scratch. */
void task_close(struct task *task);

/* What the whole task costs, as a plain read of so many bytes. */
uint64_t task_bytes(const struct task *task);

/* The most that it could cost, whatever the elements' values. */
uint64_t task_worst_bytes(const struct task *task);

/* Whether another step may start now. Some tasks run one step at a time. */
bool task_has_step(const struct task *task);
/* These describe the next step. */
enum step_kind task_step_kind(const struct task *task);
uint64_t task_step_bytes(const struct task *task); /* at worst */
/* All the memory that the task may hold on its back end, once it has taken that step. */
uint64_t task_scratch_wanted(const struct task *task);
void task_take_step(struct task *task, struct step *out);
void task_merge(struct task *task, const struct step *step);

/* How far it has got, out of its length. For a plan that is an estimate. */
uint64_t task_progress(const struct task *task);

struct program_use task_program_use(const struct task *task);

/* Stopping now could leave its input neither as it was nor as it should be. */
bool task_must_finish(const struct task *task);
/* For a task that failed, with no step out: whether that has happened. */
bool task_has_spoiled_input(const struct task *task);

/* For a task with no step left or out: UNIQD_OK or UNIQD_E_OUTPUT_FULL. */
uniqd_status task_result(const struct task *task, uniqd_result *out, uniqd_error *err);

/* For one whose result is UNIQD_OK, and is to be reported. Until this, an add has added nothing. */
void task_commit(struct task *task);

/* The error for a task that ran out of time. */
uniqd_status task_overdue(const uniqd_job *job, uniqd_error *err);
