/* A task: a valid job, bound to memory and a back end, cut into steps whose results merge.
 *
 * Most jobs are one sweep, whose steps are slices. The rest follow a plan; see sweep.h and
 * plan.h.
 */
#pragma once

#include <stdlib.h>

#include "kernels/backend/backend.h"
#include "kernels/relay.h"
#include "proto/model/job.h"
#include "proto/util/base.h"

/* Where an array's elements are. An absent one has no size. */
struct operand {
    struct backend *gpu; /* NULL in host memory */
    char *data;
    int64_t stride;
    uint32_t size;
};

static inline char *operand_at(const struct operand *operand, uint64_t index) {
    return operand->data ? operand->data + (int64_t)index * operand->stride : NULL;
}

static inline bool operand_is_on(const struct operand *operand, const struct backend *backend) {
    return operand->gpu ? operand->gpu == backend : !backend->is_gpu;
}

/* The bytes that reading an element moves, since memory comes in whole lines. */
static inline uint64_t operand_cost(const struct operand *operand) {
    return MAX(operand->size, MIN((uint64_t)llabs(operand->stride), operand->size + 128));
}

struct task {
    const uniqd_job *job;
    unsigned roles; /* the job's */
    struct backend *backend;
    struct operand operands[ROLE_COUNT];
    struct predicate predicate;
    enum sink sink;
    bool staged;     /* some array is not in the back end's memory */
    uint64_t length; /* elements to visit */
    uint64_t step_length;
    uint64_t next; /* the first element that no step has taken */
    unsigned steps_out;
    struct outcome total;
    uint64_t last_kept;
    struct relay relay;

    struct plan *plan;         /* NULL for a sweep; the running step's while one is out */
    double plan_fraction_done; /* as of its latest step */
    bool has_begun;
};

enum step_kind {
    STEP_SLICE,   /* or a stretch of a copy */
    STEP_PLAN,    /* of the plan */
    STEP_COMPILE, /* the test's program */
};

struct step {
    const struct task *task;
    enum step_kind kind;
    uint64_t start;
    struct relay *relay; /* the task's */
    uint64_t bytes;      /* what it costs at worst, as a plain read of so many */
    uint64_t quantum_us; /* how long a turn may go on for; the caller may raise it */
    struct slice slice;
    struct summary summary;
};

/* The job's arrays have data, on the GPU given for their role or, with NULL, in host memory. The
 * job must outlive the task. Close the task even if this or task_place() fails. */
uniqd_status task_open(struct task *task, const uniqd_job *job,
                       struct backend *const gpus[ROLE_COUNT], uniqd_error *err);
/* The same in two parts. The first parses the job's expression, if any, and on failure leaves
 * nothing to free. The task takes over the test's program. */
uniqd_status task_lower(const uniqd_job *job, struct predicate *out, uniqd_error *err);
void task_init(struct task *task, const uniqd_job *job, struct backend *const gpus[ROLE_COUNT],
               struct predicate predicate);
/* Whether task_lower() surely takes no more than some tens of microseconds. */
bool task_lowers_quickly(const uniqd_job *job);
/* For a task that is about to be closed: gives its test, for another task_init(). */
struct predicate task_take_predicate(struct task *task);

uniqd_status task_place(struct task *task, struct backend *backend, uniqd_error *err);
/* Leaves it with no job, and nothing to close. Can block, if the task has had scratch. */
void task_close(struct task *task);

/* Whether it is a diff whose slices can find its errors. Those of records take a pass. */
static inline bool task_reduces_errors(const struct task *task) {
    return task->sink == SINK_ERRORS && !task->job->input.record && !task->job->other.record;
}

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

/* The test over one step's length of the task's own arrays, with no output yet. */
struct slice task_slice(const struct task *task, uint64_t start, enum sink sink);
struct program_use task_program_use(const struct task *task);

/* Stopping now could leave its input neither as it was nor as it should be. */
bool task_must_finish(const struct task *task);
/* For a task that failed, with no step out: whether that has happened. */
bool task_has_spoiled_input(const struct task *task);

/* For a task with no step left or out: UNIQD_OK or UNIQD_E_OUTPUT_FULL. */
uniqd_status task_result(const struct task *task, uniqd_result *out, uniqd_error *err);

/* The error for a task that ran out of time. */
uniqd_status task_overdue(const uniqd_job *job, uniqd_error *err);

/* Places an open task on the CPU back end and runs it to its end, minding its timeout. */
uniqd_status task_run(struct task *task, struct backend *cpu, uniqd_result *out, uniqd_error *err);
/* The same for a job whose arrays all have data in host memory. */
uniqd_status task_run_on_host(const uniqd_job *job, struct backend *cpu, uniqd_result *out,
                              uniqd_error *err);
