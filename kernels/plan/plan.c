#include "kernels/plan/plan.h"

#include <stdlib.h>

#include "kernels/cpu/cpu.h"
#include "kernels/passes/outcome.h"
#include "proto/util/error.h"

enum { CHUNK_MULTIPLE = 64 };

static uniqd_status run_chunks(const struct step_context *ctx, uint64_t quantum_us) {
    struct plan *plan = ctx->plan;
    const uint64_t until = quantum_us == NO_DEADLINE ? NO_DEADLINE : now_us() + quantum_us;
    while (!plan_is_done(plan)) {
        staging_clear(ctx->staging);
        const uniqd_status status = (*plan->phases)(ctx);
        if (status != UNIQD_OK) return status == UNIQD_E_AGAIN ? UNIQD_OK : status;
        if (until != NO_DEADLINE && now_us() >= until) break;
    }
    return UNIQD_OK;
}

uniqd_status plan_advance(const struct step_context *ctx, uint64_t quantum_us) {
    struct backend *backend = ctx->task->backend;
    if (!backend->ops->begin_quantum) return run_chunks(ctx, quantum_us);
    backend->ops->begin_quantum(backend, ctx->stream);
    const uniqd_status status = run_chunks(ctx, quantum_us);
    const uniqd_status ended =
        backend->ops->end_quantum(backend, status == UNIQD_OK ? ctx->err : NULL);
    return status == UNIQD_OK ? ended : status;
}

void plan_free(struct plan *plan, struct backend *backend) {
    if (!plan) return;
    for (unsigned i = 0; i < MAX_SCRATCH_BLOCKS; i++)
        if (plan->scratch[i].memory)
            backend->ops->release(backend, plan->scratch[i].memory, plan->scratch[i].bytes);
    predicate_release(&plan->predicate, backend);
    free(plan);
}

uniqd_status plan_switch(struct plan *plan, phase *const *phases) {
    plan->phases = phases;
    plan->cursor = 0;
    return UNIQD_OK;
}

uniqd_status plan_next_phase(struct plan *plan) { return plan_switch(plan, plan->phases + 1); }

/* A guess that runs out is stretched, so the fraction keeps rising and stays below 1. */
static void note_work(struct plan *plan, double passes) {
    const double left_after = MAX(plan->passes_left - passes, 0.25);
    plan->fraction_done += (1 - plan->fraction_done) * passes / (passes + left_after);
    plan->passes_left = left_after;
}

uniqd_status plan_progress(struct plan *plan, uint64_t items, uint64_t extent) {
    plan->cursor += items;
    note_work(plan, (double)items / (double)MAX(plan->length, 1));
    return plan->cursor < extent ? UNIQD_OK : plan_next_phase(plan);
}

uniqd_status plan_delegate(struct plan *plan, struct subtask *subtask, double share) {
    plan->subtask = subtask;
    subtask->fraction_before = plan->fraction_done;
    plan->fraction_done += (1 - plan->fraction_done) * share;
    return UNIQD_E_AGAIN;
}

uniqd_status plan_expect(struct plan *plan, uint64_t bytes) {
    plan->scratch_wanted = MAX(plan->scratch_wanted, plan->scratch_used + bytes);
    return plan->scratch_wanted > plan->scratch_granted ? UNIQD_E_AGAIN : UNIQD_OK;
}

uniqd_status plan_scratch(const struct step_context *ctx, uint64_t bytes, bool zeroed, void *out) {
    struct plan *plan = ctx->plan;
    struct backend *backend = ctx->task->backend;
    void *memory;
    memcpy(&memory, out, sizeof memory);
    if (memory) return UNIQD_OK;
    bytes = MAX(bytes, 1);
    TRY(plan_expect(plan, bytes));
    struct scratch_block *block = plan->scratch;
    while (block->memory)
        if (++block == plan->scratch + MAX_SCRATCH_BLOCKS)
            return error_internal(ctx->err, "a plan has too many blocks of scratch");
    TRY((zeroed ? backend->ops->alloc : backend->ops->reserve)(backend, bytes, &memory, ctx->err));
    *block = (struct scratch_block){memory, bytes};
    plan->scratch_used += bytes;
    memcpy(out, &memory, sizeof memory);
    return UNIQD_OK;
}

uniqd_status plan_sparse_scratch(const struct step_context *ctx, uint64_t bytes, void *out) {
    return plan_scratch(ctx, bytes, ctx->task->backend->is_gpu || !cpu_reserves_zeros(bytes), out);
}

void plan_release(const struct step_context *ctx, void *memory) {
    struct plan *plan = ctx->plan;
    struct backend *backend = ctx->task->backend;
    void *held;
    memcpy(&held, memory, sizeof held);
    memset(memory, 0, sizeof held);
    for (unsigned i = 0; held && i < MAX_SCRATCH_BLOCKS; i++) {
        if (plan->scratch[i].memory != held) continue;
        backend->ops->release(backend, held, plan->scratch[i].bytes);
        plan->scratch_used -= plan->scratch[i].bytes;
        plan->scratch[i] = (struct scratch_block){0};
    }
}

void plan_exchange_scratch(struct plan *plan, const void *given_up, struct scratch_block other) {
    for (unsigned i = 0; i < MAX_SCRATCH_BLOCKS; i++)
        if (plan->scratch[i].memory == given_up) plan->scratch[i] = other;
}

uint64_t plan_chunk(const struct step_context *ctx, uint64_t extent, uint64_t bytes_each,
                    unsigned roles) {
    const uint64_t left = extent - ctx->plan->cursor;
    if (is_enqueued(ctx)) return left;
    const uint64_t longest = MIN(ctx->task->backend->slice_bytes / MAX(bytes_each, 1),
                                 staging_capacity(ctx->task, roles, 0));
    return MIN(even_length(left, longest, CHUNK_MULTIPLE), left);
}

uniqd_status plan_pass(const struct step_context *ctx, const struct pass *pass,
                       struct outcome *out) {
    struct outcome outcome = no_outcome();
    if (pass->length) TRY(CALL_BACKEND(ctx, pass, ctx->stream, pass, &outcome));
    if (out) *out = outcome;
    return UNIQD_OK;
}
