/* A task: a valid job, bound to memory and a back end, cut into steps whose summaries merge. */
#pragma once

#include "kernels/backend.h"
#include "proto/job.h"

/* Where an array's first element is. */
struct operand {
    struct backend *gpu; /* NULL in host memory */
    char *data;
};

struct task {
    const uniqd_job *job;
    struct backend *backend;
    struct operand operands[ROLE_COUNT];
    struct test test;
    enum sink sink;
    bool staged;     /* some array is not in the back end's memory */
    uint64_t length; /* elements to visit */
    uint64_t step_length;
    uint64_t next; /* the first element that no step has taken */
    unsigned steps_out;
    struct summary total;
};

/* One slice of a task, or one stretch of a copy. */
struct step {
    const struct task *task;
    uint64_t start;
    uint64_t bytes; /* that it reads */
    struct slice slice;
    struct summary summary;
};

/* The job's arrays have data, on the GPU given for their role or, with NULL, in host memory. The
 * job must outlive the task. */
void task_init(struct task *task, const uniqd_job *job, struct backend *const gpus[ROLE_COUNT],
               struct backend *backend);

/* Whether another step may start now. Some tasks run one step at a time. */
bool task_has_step(const struct task *task);
/* What the next step reads. */
uint64_t task_step_bytes(const struct task *task);
void task_take_step(struct task *task, struct step *out);
void task_merge(struct task *task, const struct step *step);

/* Stopping now would leave its input neither as it was nor as it should be. */
bool task_must_finish(const struct task *task);

/* For a task with no step left or out: UNIQD_OK or UNIQD_E_OUTPUT_FULL. */
uniqd_status task_result(const struct task *task, uniqd_result *out, uniqd_error *err);

/* The error for a task that ran out of time. */
uniqd_status task_overdue(const uniqd_job *job, uniqd_error *err);

/* Runs a job whose arrays all have data on the CPU back end, and minds its timeout. */
uniqd_status task_run_on_host(const uniqd_job *job, struct backend *cpu, uniqd_result *out,
                              uniqd_error *err);
