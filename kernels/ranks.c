/* The phases that rank marks, and answer for each row from them. */
#include "kernels/passes/marks.h"
#include "kernels/plan.h"
#include "proto/util/error.h"

enum {
    BLOCK_OF_MARKS_BYTES = RANK_BITS / 8,
    ROW_BYTES = 128, /* what a row's scattered reads cost */
};

static uint64_t words_bytes(uint64_t length) {
    return block_count(&(struct marks){.length = length}) * BLOCK_OF_MARKS_BYTES;
}

uint64_t marks_bytes(uint64_t length) {
    return words_bytes(length) + words_bytes(length) / RANK_WORDS + sizeof(uint64_t);
}

uniqd_status marks_allocate(const struct turn *turn, uint64_t length, struct marks *out) {
    TRY(plan_scratch(turn, marks_bytes(length), true, &out->words));
    out->length = length;
    out->ranks = out->words + words_bytes(length) / sizeof(uint64_t);
    return UNIQD_OK;
}

uniqd_status marks_set_row_starts(const struct turn *turn, struct marks marks, bool marked) {
    struct plan *plan = turn->plan;
    const struct pass pass = {.kind = PASS_ROW_STARTS,
                              .start = plan->cursor,
                              .length = plan_piece(turn, plan->rows.count, ROW_BYTES, 0),
                              .marks = marks,
                              .rows = plan->rows,
                              .starts_are_marked = marked};
    TRY(plan_pass(turn, &pass, NULL));
    return plan_progress(plan, pass.length, plan->rows.count);
}

uniqd_status marks_rank(const struct turn *turn, struct marks marks, uint64_t *count) {
    const uint64_t blocks = block_count(&marks);
    const struct pass pass = {.kind = PASS_RANK,
                              .start = turn->plan->cursor,
                              .length = plan_piece(turn, blocks, BLOCK_OF_MARKS_BYTES, 0),
                              .marks = marks,
                              .rank_at_start = *count};
    struct outcome outcome;
    TRY(plan_pass(turn, &pass, &outcome));
    *count = outcome.count;
    return plan_progress(turn->plan, pass.length, blocks);
}

uniqd_status marks_answer_rows(const struct turn *turn, struct marks marks) {
    static const enum role roles[] = {ROLE_OUTPUT_OFFSETS, ROLE_ROW_COUNTS, ROLE_ROW_INDICES,
                                      ROLE_ROW_EQUAL};
    struct plan *plan = turn->plan;
    const struct task *task = turn->task;
    if (!(job_roles(task->job) & PER_ROW_ROLES)) return plan_next_phase(plan);

    const uint64_t edges = plan->rows.count + 1;
    struct pass pass = {.kind = PASS_ROW_ANSWERS,
                        .start = plan->cursor,
                        .length = plan_piece(turn, edges, ROW_BYTES, PER_ROW_ROLES),
                        .marks = marks,
                        .rows = plan->rows,
                        .answers.index_lag = task->job->operation == UNIQD_OP_ADJACENT_FIND};
    struct writer *const writers[] = {&pass.answers.offsets, &pass.answers.counts,
                                      &pass.answers.indices, &pass.answers.equal};
    for (unsigned i = 0; i < COUNT_OF(roles); i++) {
        const uint64_t left = job_min_capacity(task->job, roles[i]) - pass.start;
        TRY(stage_writer(turn->stage, task, roles[i], pass.start, MIN(pass.length, left), false,
                         writers[i], turn->err));
    }
    TRY(plan_pass(turn, &pass, NULL));
    for (unsigned i = 0; i < COUNT_OF(roles); i++)
        TRY(stage_deliver(turn->stage, task, roles[i], pass.start, writers[i]->room, turn->err));
    return plan_progress(plan, pass.length, edges);
}
