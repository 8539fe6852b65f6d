/* What a task tells its caller when it ends. */
#include <inttypes.h>

#include "kernels/passes/outcome.h"
#include "kernels/task.h"
#include "proto/model/names.h"
#include "proto/util/error.h"

static void describe_first(const struct task *task, uniqd_result *out) {
    const uniqd_job *job = task->job;
    out->found = task->total.first != NO_HIT;
    out->index = out->found ? task->total.first : task->length;
    if (job->operation == UNIQD_OP_ADJACENT_FIND && out->found) out->index--;
    if (task->predicate.source == SOURCE_PAIR) {
        out->found |= job->input.length != job->other.length;
        out->equal = !out->found;
    }
    /* equal may answer from the lengths alone, so it has no index to give. */
    if (job->operation == UNIQD_OP_EQUAL) *out = (uniqd_result){.equal = out->equal};
}

uniqd_status task_result(const struct task *task, uniqd_result *out, uniqd_error *err) {
    *out = (uniqd_result){.count = task->sink == SINK_FIRST ? 0 : task->total.count};
    if (task->sink == SINK_FIRST || task->predicate.source == SOURCE_PAIR)
        describe_first(task, out);
    if (task->job->operation == UNIQD_OP_DIFF)
        outcome_report_errors(&task->total, task->length, out);
    out->ran_on = task->backend->is_gpu ? UNIQD_ON_GPU : UNIQD_ON_CPU;
    out->gpu = task->backend->gpu;
    FOR_EACH_ROLE_IN (role, task->roles & WRITTEN_ROLES) {
        const uniqd_array *array = job_array(task->job, role);
        if (role_extent(role) == EXTENT_KEPT && out->count > array->length)
            return error_set(err, UNIQD_E_OUTPUT_FULL,
                             "the %s has room for %" PRIu64 " elements, but needs %" PRIu64,
                             role == ROLE_OUTPUT ? "output" : role_name(role), array->length,
                             out->count);
    }
    return UNIQD_OK;
}

uniqd_status task_overdue(const uniqd_job *job, uniqd_error *err) {
    return error_set(err, UNIQD_E_DEADLINE, "%s did not finish within its %" PRIu64 " us",
                     operation_name(job->operation), job->timeout_us);
}
