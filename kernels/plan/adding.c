#include "kernels/plan/adding.h"

#include <inttypes.h>

#include "kernels/plan/membership.h"
#include "kernels/plan/phases.h"
#include "proto/util/error.h"

enum { MIN_CAPACITY = 1024 };

struct adding {
    struct plan plan;
    struct membership membership; /* probes the set for the input's keys */
    struct hash_pass firsts;      /* finds the first of each among the input's */
    /* Both are scratch, so that what is stored is what was found new, whatever a client writes. */
    char *input, *is_new;
    struct key_set after; /* as the set is to be */
};

static struct adding *adding_of(const struct step_context *ctx) {
    return CONTAINER_OF(ctx->plan, struct adding, plan);
}

static uint64_t indices_bytes(const struct task *task) { return task->length * sizeof(uint32_t); }

/* Finding the new keys */

static uniqd_status copy_input(const struct step_context *ctx) {
    struct adding *state = adding_of(ctx);
    return copy_to_scratch(ctx, ROLE_INPUT, &state->input, &state->firsts.keys.elements);
}

static uniqd_status allocate(const struct step_context *ctx) {
    struct adding *state = adding_of(ctx);
    struct hash_pass *pass = &state->firsts;
    const struct task *task = ctx->task;
    TRY(describe_keys(ctx, ROLE_INPUT, &pass->keys));
    TRY(plan_scratch(ctx, task->length, false, &state->is_new));
    TRY(plan_scratch(ctx, indices_bytes(task), true, &pass->links));
    TRY(plan_scratch(ctx, indices_bytes(task), false, &pass->lists->firsts));
    TRY(flags_allocate(ctx, task->length, &pass->flags));
    TRY(plan_scratch(ctx, table_bytes(task->length), true, &pass->table.slots));
    TRY(open_table(ctx, pass->table.slots, task->length, pass));
    pass->mask = (struct writer){state->is_new, task->length, 1};
    return plan_next_phase(ctx->plan);
}

static uniqd_status probe(const struct step_context *ctx) {
    struct adding *state = adding_of(ctx);
    struct hash_pass *pass = &state->membership.pass;
    const uint32_t size = state->after.key_size;
    next_hash_pass(ctx, pass, HASH_PROBE, ctx->task->length, size + 2 * SCATTERED_BYTES, 0);
    pass->invert = true;
    pass->probes.elements = (struct reader){state->input + pass->start * size, size, size};
    pass->mask = (struct writer){state->is_new + pass->start, pass->length, 1};
    TRY(run_hash_pass(ctx, pass, NULL));
    return plan_progress(ctx->plan, pass->length, ctx->task->length);
}

static uniqd_status insert(const struct step_context *ctx) {
    return insert_keys(ctx, &adding_of(ctx)->firsts);
}

static uniqd_status flag(const struct step_context *ctx) {
    return flag_firsts(ctx, &adding_of(ctx)->firsts);
}

static uniqd_status rank(const struct step_context *ctx) {
    return flags_rank(ctx, adding_of(ctx)->firsts.flags, &ctx->plan->total.count);
}

/* Storing them */

static uniqd_status make_room(const struct step_context *ctx) {
    const struct key_set *set = ctx->task->set;
    struct key_set *after = &adding_of(ctx)->after;
    *after = *set;
    after->length += ctx->plan->total.count;
    if (after->length > MAX_HASHED_KEYS)
        return error_set(ctx->err, UNIQD_E_LIMIT,
                         "the set would have %" PRIu64 " keys, past the limit of 2^31",
                         after->length);
    if (after->length <= set->capacity) return plan_next_phase(ctx->plan);

    after->backend = ctx->task->backend;
    after->keys = NULL;
    after->indexed = 0;
    for (after->capacity = MIN_CAPACITY; after->capacity < after->length;) after->capacity *= 2;
    TRY(plan_scratch(ctx, key_set_bytes(after), true, &after->keys));
    return plan_next_phase(ctx->plan);
}

static uniqd_status move_old_keys(const struct step_context *ctx) {
    const struct key_set *set = ctx->task->set, *after = &adding_of(ctx)->after;
    if (after->keys == set->keys || !set->length) return plan_next_phase(ctx->plan);
    const uint64_t at = ctx->plan->cursor * set->key_size;
    const uint64_t length = plan_chunk(ctx, set->length, 2 * (uint64_t)set->key_size, 0);
    TRY(CALL_BACKEND(ctx, copy, after->keys + at, set->keys + at, length * set->key_size));
    return plan_progress(ctx->plan, length, set->length);
}

static uniqd_status list(const struct step_context *ctx) {
    return list_firsts(ctx, &adding_of(ctx)->firsts, ctx->plan->total.count);
}

static uniqd_status append(const struct step_context *ctx) {
    struct adding *state = adding_of(ctx);
    const uint64_t count = ctx->plan->total.count, done = ctx->plan->cursor;
    const uint32_t size = state->after.key_size;
    state->firsts.total = ctx->plan->count;
    state->firsts.output = (struct writer){
        state->after.keys + (ctx->task->set->length + done) * size, count - done, size};
    return run_hash_phase(ctx, &state->firsts, HASH_EMIT, count,
                          2 * ((uint64_t)size + SCATTERED_BYTES));
}

static uniqd_status write_mask(const struct step_context *ctx) {
    const struct task *task = ctx->task;
    if (!job_array(task->job, ROLE_MASK)) return plan_next_phase(ctx->plan);
    const struct operand *mask = &task->operands[ROLE_MASK];
    const uint64_t start = ctx->plan->cursor;
    const uint64_t length = plan_chunk(ctx, task->length, 2, ROLE_BIT(MASK));
    TRY(backend_copy(mask->gpu, operand_at(mask, start), task->backend,
                     adding_of(ctx)->is_new + start, length, ctx->err));
    return plan_progress(ctx->plan, length, task->length);
}

struct plan *adding_plan(const struct task *task) {
    static phase *const phases[] = {
        copy_input, copy_set,  allocate_set_table, insert_set, allocate, probe,      insert, flag,
        rank,       make_room, move_old_keys,      list,       append,   write_mask, NULL};
    static phase *const none[] = {NULL};
    struct adding *state = calloc(1, sizeof *state);
    if (!state) return NULL;
    state->after = *task->set;
    state->plan.phases = task->length ? phases : none;
    state->plan.membership = &state->membership;
    if (task->length)
        state->plan.scratch_wanted = membership_scratch(task) + parts_bytes(task, ROLE_INPUT) +
                                     array_bytes(&task->job->input) + task->length +
                                     2 * indices_bytes(task) + flags_bytes(task->length) +
                                     table_bytes(task->length);
    return &state->plan;
}

void adding_commit(struct plan *plan, struct key_set *set) {
    const struct key_set *after = &CONTAINER_OF(plan, struct adding, plan)->after;
    if (after->keys != set->keys)
        plan_exchange_scratch(plan, after->keys,
                              (struct scratch_block){set->keys, key_set_bytes(set)});
    *set = *after;
}
