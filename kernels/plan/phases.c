/* The phases that rank marks, and answer for each row from them. */
#include "kernels/passes/ranks.h"
#include "kernels/plan/plan.h"
#include "proto/util/error.h"

enum {
    BLOCK_OF_MARKS_BYTES = RANK_BITS / 8,
    ROW_BYTES = 128, /* what a row's scattered reads cost */
};

static uint64_t words_bytes(uint64_t length) {
    return block_count(&(struct flags){.length = length}) * BLOCK_OF_MARKS_BYTES;
}

uint64_t marks_bytes(uint64_t length) {
    return words_bytes(length) + words_bytes(length) / RANK_WORDS + sizeof(uint64_t);
}

uniqd_status marks_allocate(const struct quantum *quantum, uint64_t length, struct flags *out) {
    TRY(plan_scratch(quantum, marks_bytes(length), true, &out->words));
    out->length = length;
    out->ranks = out->words + words_bytes(length) / sizeof(uint64_t);
    return UNIQD_OK;
}

uniqd_status marks_set_row_starts(const struct quantum *quantum, struct flags flags, bool marked) {
    struct plan *plan = quantum->plan;
    const struct pass pass = {.kind = PASS_ROW_STARTS,
                              .start = plan->cursor,
                              .length = plan_piece(quantum, plan->rows.count, ROW_BYTES, 0),
                              .flags = flags,
                              .rows = plan->rows,
                              .starts_are_marked = marked};
    TRY(plan_pass(quantum, &pass, NULL));
    return plan_progress(plan, pass.length, plan->rows.count);
}

uniqd_status marks_rank(const struct quantum *quantum, struct flags flags, uint64_t *count) {
    const uint64_t blocks = block_count(&flags);
    const struct pass pass = {.kind = PASS_RANK,
                              .start = quantum->plan->cursor,
                              .length = plan_piece(quantum, blocks, BLOCK_OF_MARKS_BYTES, 0),
                              .flags = flags,
                              .rank_at_start = *count};
    struct outcome outcome;
    TRY(plan_pass(quantum, &pass, &outcome));
    *count = outcome.count;
    return plan_progress(quantum->plan, pass.length, blocks);
}

uniqd_status marks_answer_rows(const struct quantum *quantum, struct flags flags) {
    static const enum role roles[] = {ROLE_OUTPUT_OFFSETS, ROLE_ROW_COUNTS, ROLE_ROW_INDICES,
                                      ROLE_ROW_EQUAL};
    struct plan *plan = quantum->plan;
    const struct task *task = quantum->task;
    if (!(job_roles(task->job) & PER_ROW_ROLES)) return plan_next_phase(plan);

    const uint64_t edges = plan->rows.count + 1;
    struct pass pass = {.kind = PASS_ROW_ANSWERS,
                        .start = plan->cursor,
                        .length = plan_piece(quantum, edges, ROW_BYTES, PER_ROW_ROLES),
                        .flags = flags,
                        .rows = plan->rows,
                        .answers.index_lag = task->job->operation == UNIQD_OP_ADJACENT_FIND};
    struct writer *const writers[] = {&pass.answers.offsets, &pass.answers.counts,
                                      &pass.answers.indices, &pass.answers.equal};
    for (unsigned i = 0; i < COUNT_OF(roles); i++) {
        const uint64_t left = job_min_capacity(task->job, roles[i]) - pass.start;
        TRY(stage_writer(quantum->staging, task, roles[i], pass.start, MIN(pass.length, left),
                         false, writers[i], quantum->err));
    }
    TRY(plan_pass(quantum, &pass, NULL));
    for (unsigned i = 0; i < COUNT_OF(roles); i++)
        TRY(stage_deliver(quantum->staging, task, roles[i], pass.start, writers[i]->capacity,
                          quantum->err));
    return plan_progress(plan, pass.length, edges);
}
