/* The phases that take a job's rows into the back end's own memory, and check them there. */
#include <inttypes.h>

#include "kernels/plan.h"
#include "proto/util/error.h"

uniqd_status copy_offsets(const struct turn *turn) {
    struct plan *plan = turn->plan;
    const uniqd_job *job = turn->task->job;
    plan->rows.count = job_row_count(job);
    plan->rows.length = job->row_length ? job->row_length : turn->task->length;
    if (!job_array(job, ROLE_OFFSETS)) return plan_next_phase(plan);

    const uint64_t edges = job->offsets.length;
    TRY(plan_scratch(turn, edges * sizeof(uint64_t), false, &plan->rows.starts));
    struct pass pass = {.kind = PASS_COPY_OFFSETS,
                        .start = plan->cursor,
                        .length = plan_piece(turn, edges, 16, ROLE_BIT(OFFSETS))};
    pass.copy.to = (struct writer){(char *)(plan->rows.starts + pass.start), pass.length, 8};
    TRY(stage_reader(turn->stage, turn->task, ROLE_OFFSETS, pass.start, pass.length, false,
                     &pass.copy.from, turn->err));
    TRY(plan_pass(turn, &pass, NULL));
    return plan_progress(plan, pass.length, edges);
}

/* Gives the offset as its own type reads it. */
static uniqd_status fetch_offset(const struct turn *turn, uint64_t index, int64_t *out) {
    struct backend *backend = turn->task->backend;
    TRY(backend->ops->copy(backend, out, turn->plan->rows.starts + index, sizeof *out, turn->err));
    if (turn->task->job->offsets.type == UNIQD_I32) *out = (int32_t)*out;
    return UNIQD_OK;
}

static uniqd_status check_ends(const struct turn *turn) {
    int64_t first, last;
    TRY(fetch_offset(turn, 0, &first));
    TRY(fetch_offset(turn, turn->plan->rows.count, &last));
    if (first == 0 && (uint64_t)last == turn->task->length) return UNIQD_OK;
    return error_set(turn->err, UNIQD_E_INVALID,
                     "offsets must go from 0 to the length, %" PRIu64 ", but go from %" PRId64
                     " to %" PRId64,
                     turn->task->length, first, last);
}

static uniqd_status refuse_fall(const struct turn *turn, uint64_t row) {
    int64_t start, end;
    TRY(fetch_offset(turn, row, &start));
    TRY(fetch_offset(turn, row + 1, &end));
    return error_set(turn->err, UNIQD_E_INVALID,
                     "offsets must rise from 0 to the length, but offset %" PRIu64 " is %" PRId64
                     " and the next is %" PRId64,
                     row, start, end);
}

uniqd_status check_offsets(const struct turn *turn) {
    struct plan *plan = turn->plan;
    if (!plan->rows.starts) return plan_next_phase(plan);
    if (!plan->cursor) TRY(check_ends(turn));
    const struct pass pass = {.kind = PASS_CHECK_OFFSETS,
                              .start = plan->cursor,
                              .length = plan_piece(turn, plan->rows.count, 8, 0),
                              .rows = plan->rows};
    struct outcome outcome;
    TRY(plan_pass(turn, &pass, &outcome));
    if (outcome.first != NO_HIT) return refuse_fall(turn, outcome.first);
    return plan_progress(plan, pass.length, plan->rows.count);
}
