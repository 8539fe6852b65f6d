/* The state of a task, which staging and plans read. kernels/task.h has its life cycle. */
#pragma once

#include <pthread.h>
#include <stdlib.h>

#include "kernels/backend/backend.h"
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

/* How a task gets done. The last three are the routes of distinct. */
enum method { BY_SINGLE_PASS, BY_PLAN, BY_HISTOGRAM, BY_TABLE, BY_SORT };

/* A chained scan over the staged steps of a compaction. It lets them overlap: one copies in while
 * another's kernel runs and a third copies out. */
struct running_offset {
    pthread_mutex_t lock;
    pthread_cond_t moved;
    uint64_t reached, count; /* the elements counted so far, and how many of them are kept */
    bool has_failed;
};

struct task {
    const uniqd_job *job;
    unsigned roles; /* the job's */
    struct backend *backend;
    struct operand operands[ROLE_COUNT];
    struct key_set *set; /* whose keys the operand in that role is, or NULL; set before placing */
    /* For each of the job's children, the GPU that it is on, or NULL. Set it before placing, unless
     * all are in host memory. It must outlive the task. */
    struct backend *const *child_gpus;
    struct predicate predicate;
    enum sink sink;
    bool staged;     /* some array is not in the back end's memory */
    uint64_t length; /* elements to visit */
    uint64_t step_length;
    uint64_t next; /* the first element that no step has taken */
    unsigned steps_out;
    struct outcome total;
    uint64_t last_kept;
    struct running_offset offset;

    struct plan *plan;         /* NULL for a single pass; the running step's while one is out */
    double plan_fraction_done; /* as of its latest step */
    bool has_begun;
};

static inline struct writer task_writer(const struct task *task, enum role role) {
    const uniqd_array *array = job_array(task->job, role);
    return (struct writer){task->operands[role].data, array ? array->length : 0,
                           task->operands[role].size};
}

/* Whether it is a diff whose slices can find its errors. Those of records take a pass. */
static inline bool task_reduces_errors(const struct task *task) {
    return task->sink == SINK_ERRORS && !task->job->input.record && !task->job->other.record;
}

/* The predicate over one step's length of the task's own arrays, with no output yet. */
static inline struct slice task_slice(const struct task *task, uint64_t start, enum sink sink) {
    const struct operand *a = &task->operands[ROLE_INPUT], *b = &task->operands[ROLE_OTHER];
    /* In place, a[-1] needs no saving: earlier steps write that far only if they dropped nothing,
     * and then they write the same bits. */
    return (struct slice){.predicate = task->predicate,
                          .sink = sink,
                          .start = start,
                          .length = MIN(task->step_length, task->length - start),
                          .a = operand_at(a, start),
                          .b = operand_at(b, start),
                          .a_stride = a->stride,
                          .b_stride = b->stride,
                          .a_type = (uint8_t)task->job->input.type,
                          .b_type = (uint8_t)task->job->other.type,
                          .has_previous = start && task->predicate.source == SOURCE_NEIGHBOURS};
}
