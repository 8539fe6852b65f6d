#include "kernels/plan/phases.h"

#include <inttypes.h>

#include "kernels/passes/ranks.h"
#include "proto/util/error.h"

enum {
    FLAG_BLOCK_BYTES = RANK_BITS / 8,
    MAX_QUICK_UPLOAD = 16 * KIB, /* past this, a copy and its wait take less time */
    ROW_BYTES = 128,             /* what a row's scattered reads cost */
};

uniqd_status copy_offsets(const struct step_context *ctx) {
    struct plan *plan = ctx->plan;
    const uniqd_job *job = ctx->task->job;
    plan->rows.count = job_row_count(job);
    plan->rows.length = job->row_length ? job->row_length : ctx->task->length;
    if (!job_array(job, ROLE_OFFSETS)) return plan_next_phase(plan);

    const uint64_t edges = job->offsets.length;
    TRY(plan_scratch(ctx, edges * sizeof(uint64_t), false, &plan->rows.starts));
    struct pass pass = {.kind = PASS_COPY_OFFSETS,
                        .start = plan->cursor,
                        .length = plan_chunk(ctx, edges, 16, ROLE_BIT(OFFSETS))};
    pass.copy.to = (struct writer){(char *)(plan->rows.starts + pass.start), pass.length, 8};
    TRY(staging_reader(ctx, ROLE_OFFSETS, pass.start, pass.length, false, &pass.copy.from));
    TRY(plan_pass(ctx, &pass, NULL));
    return plan_progress(plan, pass.length, edges);
}

/* Gives the offset as its own type reads it. */
static uniqd_status fetch_offset(const struct step_context *ctx, uint64_t index, int64_t *out) {
    TRY(CALL_BACKEND(ctx, copy, out, ctx->plan->rows.starts + index, sizeof *out));
    if (ctx->task->job->offsets.type == UNIQD_I32) *out = (int32_t)*out;
    return UNIQD_OK;
}

static uniqd_status check_ends(const struct step_context *ctx) {
    int64_t first, last;
    TRY(fetch_offset(ctx, 0, &first));
    TRY(fetch_offset(ctx, ctx->plan->rows.count, &last));
    if (first == 0 && (uint64_t)last == ctx->task->length) return UNIQD_OK;
    return error_set(ctx->err, UNIQD_E_INVALID,
                     "offsets must go from 0 to the length, %" PRIu64 ", but go from %" PRId64
                     " to %" PRId64,
                     ctx->task->length, first, last);
}

static uniqd_status refuse_fall(const struct step_context *ctx, uint64_t row) {
    int64_t start, end;
    TRY(fetch_offset(ctx, row, &start));
    TRY(fetch_offset(ctx, row + 1, &end));
    return error_set(ctx->err, UNIQD_E_INVALID,
                     "offsets must rise from 0 to the length, but offset %" PRIu64 " is %" PRId64
                     " and the next is %" PRId64,
                     row, start, end);
}

/* An enqueued job goes on with valid offsets, and its epilogue reports the bad ones. */
static uniqd_status replace_bad_offsets(const struct step_context *ctx) {
    struct plan *plan = ctx->plan;
    if (!plan->rows.count && ctx->task->length)
        return error_set(ctx->err, UNIQD_E_INVALID,
                         "offsets must go from 0 to the length, %" PRIu64 ", but there is only one",
                         ctx->task->length);
    TRY(plan_scratch(ctx, sizeof *plan->has_bad_offsets, true, &plan->has_bad_offsets));
    struct pass pass = {
        .kind = PASS_FLAG_BAD_OFFSETS,
        .length = plan->rows.count + 1,
        .rows = plan->rows,
        .offsets = {(uint64_t *)plan->rows.starts, plan->has_bad_offsets, ctx->task->length}};
    TRY(plan_pass(ctx, &pass, NULL));
    pass.kind = PASS_REPLACE_BAD_OFFSETS;
    TRY(plan_pass(ctx, &pass, NULL));
    return plan_next_phase(plan);
}

uniqd_status check_offsets(const struct step_context *ctx) {
    struct plan *plan = ctx->plan;
    if (!plan->rows.starts) return plan_next_phase(plan);
    if (is_enqueued(ctx)) return replace_bad_offsets(ctx);
    if (!plan->cursor) TRY(check_ends(ctx));
    const struct pass pass = {.kind = PASS_CHECK_OFFSETS,
                              .start = plan->cursor,
                              .length = plan_chunk(ctx, plan->rows.count, 8, 0),
                              .rows = plan->rows};
    struct outcome outcome;
    TRY(plan_pass(ctx, &pass, &outcome));
    if (outcome.first != NO_HIT) return refuse_fall(ctx, outcome.first);
    return plan_progress(plan, pass.length, plan->rows.count);
}

static uint64_t words_bytes(uint64_t length) {
    return block_count(&(struct flags){.length = length}) * FLAG_BLOCK_BYTES;
}

uint64_t flags_bytes(uint64_t length) {
    return words_bytes(length) + words_bytes(length) / RANK_WORDS + sizeof(uint64_t);
}

uniqd_status flags_allocate(const struct step_context *ctx, uint64_t length, struct flags *out) {
    TRY(plan_scratch(ctx, flags_bytes(length), true, &out->words));
    out->length = length;
    out->ranks = out->words + words_bytes(length) / sizeof(uint64_t);
    return UNIQD_OK;
}

uniqd_status flags_set_row_starts(const struct step_context *ctx, struct flags flags, bool is_set) {
    struct plan *plan = ctx->plan;
    const struct pass pass = {.kind = PASS_ROW_STARTS,
                              .start = plan->cursor,
                              .length = plan_chunk(ctx, plan->rows.count, ROW_BYTES, 0),
                              .flags = flags,
                              .rows = plan->rows,
                              .sets_starts = is_set};
    TRY(plan_pass(ctx, &pass, NULL));
    return plan_progress(plan, pass.length, plan->rows.count);
}

uniqd_status flags_rank(const struct step_context *ctx, struct flags flags, uint64_t *count) {
    const uint64_t blocks = block_count(&flags);
    const struct pass pass = {.kind = PASS_RANK,
                              .start = ctx->plan->cursor,
                              .length = plan_chunk(ctx, blocks, FLAG_BLOCK_BYTES, 0),
                              .flags = flags};
    struct outcome outcome;
    TRY(plan_pass(ctx, &pass, &outcome));
    *count = is_enqueued(ctx) ? flags.length : outcome.count;
    ctx->plan->ranked = flags;
    ctx->plan->count = flags.ranks + blocks;
    return plan_progress(ctx->plan, pass.length, blocks);
}

uniqd_status flags_write_row_outputs(const struct step_context *ctx, struct flags flags) {
    static const enum role roles[] = {ROLE_OUTPUT_OFFSETS, ROLE_ROW_COUNTS, ROLE_ROW_INDICES,
                                      ROLE_ROW_EQUAL};
    struct plan *plan = ctx->plan;
    const struct task *task = ctx->task;
    if (!(job_roles(task->job) & PER_ROW_ROLES)) return plan_next_phase(plan);

    const uint64_t edges = plan->rows.count + 1;
    struct pass pass = {.kind = PASS_ROW_ANSWERS,
                        .start = plan->cursor,
                        .length = plan_chunk(ctx, edges, ROW_BYTES, PER_ROW_ROLES),
                        .flags = flags,
                        .rows = plan->rows,
                        .answers.index_lag = operation_of(task->job)->seeks_same};
    struct writer *const writers[] = {&pass.answers.offsets, &pass.answers.counts,
                                      &pass.answers.indices, &pass.answers.equal};
    for (unsigned i = 0; i < COUNT_OF(roles); i++) {
        const uint64_t left = job_min_capacity(task->job, roles[i]) - pass.start;
        TRY(staging_writer(ctx, roles[i], pass.start, MIN(pass.length, left), false, writers[i]));
    }
    TRY(plan_pass(ctx, &pass, NULL));
    for (unsigned i = 0; i < COUNT_OF(roles); i++)
        TRY(staging_deliver(ctx, roles[i], pass.start, writers[i]->capacity));
    return plan_progress(plan, pass.length, edges);
}

uniqd_status upload_to_scratch(const struct step_context *ctx, const void *from, uint64_t bytes,
                               void *out) {
    void *scratch;
    TRY(plan_scratch(ctx, bytes, false, out));
    memcpy(&scratch, out, sizeof scratch);
    if (is_enqueued(ctx) || (ctx->task->backend->ops->upload && bytes <= MAX_QUICK_UPLOAD))
        return CALL_BACKEND(ctx, upload, scratch, from, bytes);
    return CALL_BACKEND(ctx, copy, scratch, from, bytes);
}

uniqd_status upload_member_pairs(const struct step_context *ctx, const uniqd_job *job,
                                 struct member **out) {
    struct member members[2 * UNIQD_MAX_RECORD_BYTES];
    const unsigned count = array_members(&job->input, members);
    array_members(&job->other, members + count);
    return upload_to_scratch(ctx, members, 2 * sizeof *members * count, out);
}

static bool is_opaque(const uniqd_array *array) {
    return array->record && !array->record->field_count;
}

struct record_pairs record_pairs_of(const uniqd_job *job, const struct member *uploaded) {
    if (!diffs_records(job)) return (struct record_pairs){0};
    return (struct record_pairs){uploaded, array_members(&job->input, NULL),
                                 !is_opaque(&job->input) && !is_opaque(&job->other)};
}

uniqd_status make_accessible(const struct step_context *ctx, enum role role, char **copy,
                             struct reader *out) {
    const struct operand *operand = &ctx->task->operands[role];
    const uint64_t length = job_array(ctx->task->job, role)->length;
    if (length && !operand_is_on(operand, ctx->task->backend))
        return copy_to_scratch(ctx, role, copy, out);
    *out = (struct reader){length ? operand->data : NULL, operand->stride, operand->size};
    return plan_next_phase(ctx->plan);
}

uniqd_status copy_to_scratch(const struct step_context *ctx, enum role role, char **copy,
                             struct reader *out) {
    const uniqd_array *array = job_array(ctx->task->job, role);
    const uint32_t size = ctx->task->operands[role].size;
    TRY(plan_scratch(ctx, array_bytes(array), false, copy));
    struct pass pass = {.kind = PASS_PACK,
                        .start = ctx->plan->cursor,
                        .length = plan_chunk(ctx, array->length, 2 * size, 1U << role)};
    pass.copy.to = (struct writer){*copy + pass.start * size, pass.length, size};
    if (array_is_zip(array)) {
        TRY(staging_zip(ctx, role, (int64_t)pass.start, pass.length, pass.copy.to.data));
    } else {
        TRY(staging_reader(ctx, role, pass.start, pass.length, false, &pass.copy.from));
        TRY(plan_pass(ctx, &pass, NULL));
    }
    if (pass.start + pass.length == array->length) *out = (struct reader){*copy, size, size};
    return plan_progress(ctx->plan, pass.length, array->length);
}

static uniqd_status pack(const struct step_context *ctx) {
    const struct task *task = ctx->task;
    struct plan *plan = ctx->plan;
    const uint64_t bytes =
        operand_cost(&task->operands[ROLE_INPUT]) + task->operands[ROLE_OUTPUT].size;
    struct pass pass = {
        .kind = PASS_PACK,
        .start = plan->cursor,
        .length = plan_chunk(ctx, task->length, bytes, ROLE_BIT(INPUT) | ROLE_BIT(OUTPUT))};
    TRY(staging_reader(ctx, ROLE_INPUT, pass.start, pass.length, false, &pass.copy.from));
    TRY(staging_writer(ctx, ROLE_OUTPUT, pass.start, pass.length, false, &pass.copy.to));
    TRY(plan_pass(ctx, &pass, NULL));
    TRY(staging_deliver(ctx, ROLE_OUTPUT, pass.start, pass.length));
    plan->total.count += pass.length;
    return plan_progress(plan, pass.length, task->length);
}

struct plan *packing_plan(const struct task *task) {
    static phase *const phases[] = {pack, NULL};
    struct plan *plan = calloc(1, sizeof *plan);
    if (plan) plan->phases = phases;
    return plan;
}
