/* The state of a task, which staging and plans read. kernels/task.h has its life cycle. */
#pragma once

#include <pthread.h>
#include <stdlib.h>

#include "kernels/backend/backend.h"
#include "kernels/expr/program.h"
#include "proto/model/children.h"
#include "proto/util/base.h"

/* Where an array's elements are. An absent one has no size. */
struct operand {
    struct backend *gpu; /* NULL in host memory */
    char *data;
    int64_t stride;
    uint32_t size;
    bool is_zip; /* so it has no data, and is staged wherever its columns are */
};

static inline struct operand operand_of(const uniqd_array *array, struct backend *gpu) {
    return (struct operand){gpu, array->data ? (char *)array->data + array->offset : NULL,
                            array_stride(array), (uint32_t)element_size(array),
                            array_is_zip(array)};
}

static inline char *operand_at(const struct operand *operand, uint64_t index) {
    return operand->data ? operand->data + (int64_t)index * operand->stride : NULL;
}

static inline bool operand_is_on(const struct operand *operand, const struct backend *backend) {
    return !operand->is_zip && (operand->gpu ? operand->gpu == backend : !backend->is_gpu);
}

/* The bytes that reading an element moves, since memory comes in whole lines. */
static inline uint64_t operand_cost(const struct operand *operand) {
    return MAX(operand->size, MIN((uint64_t)llabs(operand->stride), operand->size + 128));
}

/* What testing an element or a pair costs, as a plain read of so many bytes. */
static inline uint64_t bytes_to_test(const struct backend *backend,
                                     const struct predicate *predicate, const struct operand *a,
                                     const struct operand *b) {
    const uint64_t read = operand_cost(a) + operand_cost(b);
    if (!predicate->program) return read;
    const struct program_facts facts = program_facts(predicate->program);
    return MAX(read, backend->is_gpu ? facts.instruction_count / GPU_INSTRUCTIONS_PER_BYTE
                                     : facts.cpu_cost);
}

/* Of two arrays that the job compares. */
static inline uint64_t length_to_visit(const uniqd_job *job, const uniqd_array *a,
                                       const uniqd_array *b) {
    return a->length != b->length && operation_of(job)->omits_index ? 0 : MIN(a->length, b->length);
}

static inline bool predicate_lacks_kernel(const struct predicate *predicate,
                                          const struct backend *backend) {
    return predicate->program && backend->ops->prepare && !predicate->kernel;
}

static inline void predicate_release(struct predicate *predicate, struct backend *backend) {
    if (predicate->kernel) backend->ops->forget(backend, predicate->kernel);
    program_free(predicate->program);
    *predicate = (struct predicate){0};
}

/* So that 32 bits can place a row in a slice. */
#define MAX_STEP_LENGTH (UINT64_C(1) << 31)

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
    const struct texts *texts; /* in place of its rows, for a subtask with whole_rows; or NULL */
    const struct key_column *key_columns; /* in place of those texts in turn; see key_source */
    uint32_t key_column_count;
    const struct slice_columns *columns; /* in place of its operands, or NULL; see direct_zips.h */
    struct predicate predicate;
    enum sink sink;
    bool has_text;   /* that is yet to be coded */
    bool staged;     /* some array is not in the back end's memory */
    uint64_t length; /* elements to visit */
    uint64_t step_length;
    uint64_t lead_length; /* of a shorter first slice, which aligns the others; or 0 */
    uint64_t next;        /* the first element that no step has taken */
    unsigned steps_out;
    struct outcome total;
    uint64_t last_kept;
    struct running_offset offset;

    struct plan *plan;         /* NULL for a single pass; the running step's while one is out */
    double plan_fraction_done; /* as of its latest step */
    bool plan_lacks_kernel;    /* likewise */
    struct task *subtask;      /* likewise; NULL while a step of the plan is out */
    bool has_begun;
};

static inline struct writer task_writer(const struct task *task, enum role role) {
    const uniqd_array *array = job_array(task->job, role);
    return (struct writer){task->operands[role].data, array ? array->length : 0,
                           task->operands[role].size};
}

/* A child of the array in that role. */
static inline struct operand task_child(const struct task *task, enum role role, uint32_t index) {
    const uint32_t before = role == ROLE_INPUT ? 0 : job_children_before(task->job, role);
    return operand_of(job_array(task->job, role)->children + index,
                      task->child_gpus ? task->child_gpus[before + index] : NULL);
}

static inline bool task_has_zips(const struct task *task) {
    FOR_EACH_ROLE_IN (role, task->roles)
        if (task->operands[role].is_zip) return true;
    return false;
}

/* Whether its slices need the members of its records. */
static inline bool diffs_records(const uniqd_job *job) {
    return operation_of(job)->sink == SINK_ERRORS && (job->input.record || job->other.record);
}

static inline struct result_form task_result_form(const struct task *task) {
    const uniqd_job *job = task->job;
    const bool is_pair = operation_of(job)->source == SOURCE_PAIR;
    return (struct result_form){.length = job_is_each(job) ? job->input.length : task->length,
                                .sink = (uint8_t)task->sink,
                                .is_pair = is_pair,
                                .lengths_differ = is_pair && job->input.length != job->other.length,
                                .seeks_same = operation_of(job)->seeks_same,
                                .omits_index = operation_of(job)->omits_index};
}

/* The predicate over one step's length of the task's own arrays, with no output yet. */
static inline struct slice task_slice(const struct task *task, uint64_t start, enum sink sink) {
    const struct operand *a = &task->operands[ROLE_INPUT], *b = &task->operands[ROLE_OTHER];
    const uint64_t longest = start || !task->lead_length ? task->step_length : task->lead_length;
    /* In place, a[-1] needs no saving: earlier steps write that far only if they dropped nothing,
     * and then they write the same bits. */
    return (struct slice){.predicate = task->predicate,
                          .sink = sink,
                          .start = start,
                          .length = MIN(longest, task->length - start),
                          .a = operand_at(a, start),
                          .b = operand_at(b, start),
                          .a_stride = a->stride,
                          .b_stride = b->stride,
                          .a_type = (uint8_t)task->job->input.type,
                          .b_type = (uint8_t)task->job->other.type,
                          .has_previous = start && task->predicate.source == SOURCE_NEIGHBOURS};
}
