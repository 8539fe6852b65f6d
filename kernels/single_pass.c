#include "kernels/single_pass.h"

bool task_is_staged_on(const struct task *task, const struct backend *backend) {
    FOR_EACH_ROLE_IN (role, task->roles)
        if (task->operands[role].data && !operand_is_on(&task->operands[role], backend))
            return true;
    return false;
}

unsigned task_alignment(const struct task *task, const struct backend *backend, unsigned roles) {
    uint64_t addresses = 16;
    FOR_EACH_ROLE_IN (role, roles) {
        const struct operand *operand = &task->operands[role];
        addresses |= (uint64_t)operand->stride | operand->size;
        if (operand_is_on(operand, backend)) addresses |= (uintptr_t)operand->data;
    }
    return 1U << __builtin_ctzll(addresses);
}

static bool can_write_aux(const struct task *task, const struct backend *backend) {
    const uniqd_job *job = task->job;
    const unsigned size = task->operands[ROLE_INPUT].size;
    if (task_is_staged_on(task, backend) || role_is_in_place(job, ROLE_CARRIED)) return false;
    if (size > sizeof(uint64_t) || task_alignment(task, backend, INPUT_AND_OUTPUT) != size)
        return false;
    if (!job_has_rows(job)) return true;
    const unsigned by_row = INPUT_AND_OUTPUT | ROLE_BIT(CARRY) | ROLE_BIT(CARRIED) |
                            ROLE_BIT(COUNTS) | ROLE_BIT(OUTPUT_OFFSETS);
    return task->length && !(task->roles & ~by_row);
}

static bool can_count_rows(const struct task *task, const struct backend *backend) {
    const uint64_t row_length = task->job->row_length;
    if (task->sink != SINK_COUNT || !row_length || !backend || !backend->writes_aux ||
        task_is_staged_on(task, backend))
        return false;
    return !backend->is_gpu || (task->predicate.source == SOURCE_ELEMENT &&
                                row_length * task->predicate.width >= LONG_ROW_BYTES);
}

bool task_is_single_pass(const struct task *task, const struct backend *backend) {
    const uniqd_job *job = task->job;
    if (job->min_length > 1) return false;
    if (task->sink == SINK_ERRORS)
        return task_reduces_errors(task) && !job_has_rows(job) && task->roles == BOTH_INPUTS;
    if (task->sink != SINK_COMPACT) return !job_has_rows(job) || can_count_rows(task, backend);
    if (!task->predicate.program && !task_wants_aux(task)) return true;
    if (!backend || !backend->writes_aux) return false;
    if (!array_is_packed(&job->input) || task->operands[ROLE_INPUT].size > MAX_COMPACTED_BYTES)
        return false;
    return !task_wants_aux(task) || can_write_aux(task, backend);
}
