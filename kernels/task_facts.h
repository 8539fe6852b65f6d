/* What both placing a task and cutting it into steps need to know of it. */
#pragma once

#include "kernels/plan/phases.h"
#include "kernels/plan/task_state.h"

enum {
    BOTH_INPUTS = ROLE_BIT(INPUT) | ROLE_BIT(OTHER),
    INPUT_AND_OUTPUT = ROLE_BIT(INPUT) | ROLE_BIT(OUTPUT),
};

static inline uint64_t bytes_per_element(const struct task *task) {
    return bytes_to_test(task->backend, &task->predicate, &task->operands[ROLE_INPUT],
                         &task->operands[ROLE_OTHER]);
}

/* For a compaction: whether it has rows, or writes more than its values. */
static inline bool task_wants_aux(const struct task *task) {
    return task->roles & ~INPUT_AND_OUTPUT || task->job->row_length;
}

static inline struct aux_outputs aux_of(const struct task *task) {
    const struct operand *carry = &task->operands[ROLE_CARRY];
    const uint64_t row_length = task->job->row_length;
    const uint64_t first_row = row_length ? divide_up(task->next, row_length) : 0;
    return (struct aux_outputs){.carry = {carry->data, carry->stride, carry->size},
                                .carried = task_writer(task, ROLE_CARRIED),
                                .counts = task_writer(task, ROLE_COUNTS),
                                .indices = task_writer(task, ROLE_INDICES),
                                .inverse = task_writer(task, ROLE_INVERSE),
                                .offsets = task_writer(task, ROLE_OUTPUT_OFFSETS),
                                .row_counts = task_writer(task, ROLE_ROW_COUNTS),
                                .first_row = first_row,
                                .first_row_start =
                                    (uint32_t)MIN(first_row * row_length - task->next, UINT32_MAX),
                                .row_length = (uint32_t)MIN(row_length, UINT32_MAX),
                                .start = task->next,
                                .kept_before = task->total.count,
                                .last_kept = task->last_kept};
}

static inline bool lacks_kernel(const struct task *task) {
    if (job_is_each(task->job)) return task->plan_lacks_kernel;
    return predicate_lacks_kernel(&task->predicate, task->backend) && task->length &&
           !task->has_text;
}
