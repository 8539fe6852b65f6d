#include "kernels/plan/membership.h"

#include "kernels/plan/phases.h"
#include "proto/util/error.h"

uniqd_status copy_set(const struct step_context *ctx) {
    struct membership *state = ctx->plan->membership;
    if (!state) return plan_next_phase(ctx->plan);
    return make_accessible(ctx, ROLE_SET, &state->set_copy, &state->pass.keys.elements);
}

static bool have_same_types(const uniqd_array *a, const uniqd_array *b) {
    struct member of_a[UNIQD_MAX_RECORD_BYTES], of_b[UNIQD_MAX_RECORD_BYTES];
    const unsigned count = array_members(a, of_a);
    array_members(b, of_b);
    for (unsigned i = 0; i < count; i++)
        if (of_a[i].type != of_b[i].type) return false;
    return true;
}

bool kept_table_serves(const struct task *task, const struct backend *backend) {
    const uniqd_job *job = task->job;
    return job->equality != UNIQD_BITWISE && operand_is_on(&task->operands[ROLE_SET], backend) &&
           have_same_types(&job->input, &job->set) && !array_has_flags(&job->input);
}

/* The task's set, if its own table serves. Any other job takes the keys as an array. */
static struct key_set *set_with_table(const struct task *task) {
    const bool serves = task->set && task->set->length && kept_table_serves(task, task->backend);
    return serves ? task->set : NULL;
}

/* The total comes first, in the same block. */
static uint64_t block_bytes(const struct task *task) {
    return SCRATCH_ALIGNMENT + (set_with_table(task) ? 0 : table_bytes(task->job->set.length));
}

uniqd_status allocate_set_table(const struct step_context *ctx) {
    if (!ctx->plan->membership) return plan_next_phase(ctx->plan);
    struct hash_pass *pass = &ctx->plan->membership->pass;
    const uniqd_job *job = ctx->task->job;
    TRY(describe_keys(ctx, ROLE_SET, &pass->keys));
    TRY(describe_keys(ctx, ROLE_INPUT, &pass->probes));
    TRY(plan_scratch(ctx, block_bytes(ctx->task), true, &pass->total));
    const struct key_set *set = set_with_table(ctx->task);
    if (set) TRY(open_table(ctx, key_set_table(set), set->capacity, pass));
    else TRY(open_table(ctx, (char *)pass->total + SCRATCH_ALIGNMENT, job->set.length, pass));
    pass->by_value = !have_same_types(&job->input, &job->set);
    pass->invert = job->invert;
    return plan_next_phase(ctx->plan);
}

/* A pass starts at a multiple of 64, and inserting a key again changes nothing. */
static uniqd_status catch_up(const struct step_context *ctx, struct key_set *set) {
    if (set->indexed == set->length) return plan_next_phase(ctx->plan);
    struct hash_pass pass = ctx->plan->membership->pass;
    pass.nans_differ = false; /* later jobs may look for the NaN, if this one does not */
    ctx->plan->cursor = set->indexed / 64 * 64;
    TRY(insert_keys(ctx, &pass));
    set->indexed = pass.start + pass.length;
    return UNIQD_OK;
}

uniqd_status insert_set(const struct step_context *ctx) {
    struct membership *state = ctx->plan->membership;
    if (!state) return plan_next_phase(ctx->plan);
    struct key_set *set = set_with_table(ctx->task);
    return set ? catch_up(ctx, set) : insert_keys(ctx, &state->pass);
}

uniqd_status probe_set(const struct step_context *ctx, struct flags flags) {
    struct plan *plan = ctx->plan;
    struct hash_pass *pass = &plan->membership->pass;
    const uint64_t length = ctx->task->length;
    next_hash_pass(ctx, pass, HASH_PROBE, length,
                   operand_cost(&ctx->task->operands[ROLE_INPUT]) + SCATTERED_BYTES,
                   ROLE_BIT(INPUT) | ROLE_BIT(MASK));
    pass->flags = flags;
    TRY(staging_reader(ctx, ROLE_INPUT, pass->start, pass->length, false, &pass->probes.elements));
    TRY(staging_writer(ctx, ROLE_MASK, pass->start, pass->length, false, &pass->mask));
    const bool needs_total = !flags.words && pass->start + pass->length == length;
    TRY(run_hash_pass(ctx, pass, needs_total ? &plan->total.count : NULL));
    TRY(staging_deliver(ctx, ROLE_MASK, pass->start, pass->length));
    plan->count = pass->total;
    return plan_progress(plan, pass->length, length);
}

uint64_t membership_scratch(const struct task *task) {
    const bool is_copied = !operand_is_on(&task->operands[ROLE_SET], task->backend);
    return block_bytes(task) + parts_bytes(task, ROLE_SET) + parts_bytes(task, ROLE_INPUT) +
           (is_copied ? array_bytes(&task->job->set) : 0);
}

static uniqd_status probe_without_flags(const struct step_context *ctx) {
    return probe_set(ctx, (struct flags){0});
}

struct plan *membership_plan(const struct task *task) {
    static phase *const phases[] = {copy_set, allocate_set_table, insert_set, probe_without_flags,
                                    NULL};
    struct {
        struct plan plan;
        struct membership membership;
    } *state = calloc(1, sizeof *state);
    if (!state) return NULL;
    state->plan.phases = phases;
    state->plan.membership = &state->membership;
    state->plan.scratch_wanted = membership_scratch(task);
    return &state->plan;
}
