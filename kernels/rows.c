/* The phases that take a job's rows into the back end's own memory, and check them there. */
#include <inttypes.h>

#include "kernels/plan/plan.h"
#include "proto/util/error.h"

uniqd_status copy_offsets(const struct quantum *quantum) {
    struct plan *plan = quantum->plan;
    const uniqd_job *job = quantum->task->job;
    plan->rows.count = job_row_count(job);
    plan->rows.length = job->row_length ? job->row_length : quantum->task->length;
    if (!job_array(job, ROLE_OFFSETS)) return plan_next_phase(plan);

    const uint64_t edges = job->offsets.length;
    TRY(plan_scratch(quantum, edges * sizeof(uint64_t), false, &plan->rows.starts));
    struct pass pass = {.kind = PASS_COPY_OFFSETS,
                        .start = plan->cursor,
                        .length = plan_piece(quantum, edges, 16, ROLE_BIT(OFFSETS))};
    pass.copy.to = (struct writer){(char *)(plan->rows.starts + pass.start), pass.length, 8};
    TRY(stage_reader(quantum->staging, quantum->task, ROLE_OFFSETS, pass.start, pass.length, false,
                     &pass.copy.from, quantum->err));
    TRY(plan_pass(quantum, &pass, NULL));
    return plan_progress(plan, pass.length, edges);
}

/* Gives the offset as its own type reads it. */
static uniqd_status fetch_offset(const struct quantum *quantum, uint64_t index, int64_t *out) {
    struct backend *backend = quantum->task->backend;
    TRY(backend->ops->copy(backend, out, quantum->plan->rows.starts + index, sizeof *out,
                           quantum->err));
    if (quantum->task->job->offsets.type == UNIQD_I32) *out = (int32_t)*out;
    return UNIQD_OK;
}

static uniqd_status check_ends(const struct quantum *quantum) {
    int64_t first, last;
    TRY(fetch_offset(quantum, 0, &first));
    TRY(fetch_offset(quantum, quantum->plan->rows.count, &last));
    if (first == 0 && (uint64_t)last == quantum->task->length) return UNIQD_OK;
    return error_set(quantum->err, UNIQD_E_INVALID,
                     "offsets must go from 0 to the length, %" PRIu64 ", but go from %" PRId64
                     " to %" PRId64,
                     quantum->task->length, first, last);
}

static uniqd_status refuse_fall(const struct quantum *quantum, uint64_t row) {
    int64_t start, end;
    TRY(fetch_offset(quantum, row, &start));
    TRY(fetch_offset(quantum, row + 1, &end));
    return error_set(quantum->err, UNIQD_E_INVALID,
                     "offsets must rise from 0 to the length, but offset %" PRIu64 " is %" PRId64
                     " and the next is %" PRId64,
                     row, start, end);
}

uniqd_status check_offsets(const struct quantum *quantum) {
    struct plan *plan = quantum->plan;
    if (!plan->rows.starts) return plan_next_phase(plan);
    if (!plan->cursor) TRY(check_ends(quantum));
    const struct pass pass = {.kind = PASS_CHECK_OFFSETS,
                              .start = plan->cursor,
                              .length = plan_piece(quantum, plan->rows.count, 8, 0),
                              .rows = plan->rows};
    struct outcome outcome;
    TRY(plan_pass(quantum, &pass, &outcome));
    if (outcome.first != NO_HIT) return refuse_fall(quantum, outcome.first);
    return plan_progress(plan, pass.length, plan->rows.count);
}
