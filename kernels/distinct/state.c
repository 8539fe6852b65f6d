/* What distinct's phases have in common. */
#include "kernels/distinct/state.h"

#define MAX_PASS_LENGTH (UINT64_C(1) << 31)

struct key_pass next_pass(const struct quantum *quantum, enum key_pass_kind kind, uint64_t extent,
                          uint64_t bytes_each, unsigned roles) {
    struct key_pass pass = distinct_of(quantum)->pass;
    pass.kind = kind;
    pass.start = quantum->plan->cursor;
    pass.length = MIN(plan_piece(quantum, extent, bytes_each, roles), MAX_PASS_LENGTH);
    return pass;
}

uniqd_status next_input_pass(const struct quantum *quantum, enum key_pass_kind kind,
                             uint64_t bytes_each, unsigned roles, struct key_pass *out) {
    const bool is_held = distinct_of(quantum)->pass.input.data;
    *out = next_pass(quantum, kind, element_count(quantum), bytes_each,
                     roles | (is_held ? 0 : ROLE_BIT(INPUT)));
    if (is_held) return UNIQD_OK;
    out->input_start = out->start;
    return stage_reader(quantum->staging, quantum->task, ROLE_INPUT, out->start, out->length, false,
                        &out->input, quantum->err);
}

uniqd_status run_pass(const struct quantum *quantum, const struct key_pass *pass) {
    struct backend *backend = quantum->task->backend;
    return backend->ops->key_pass(backend, quantum->stream, pass, quantum->err);
}

uniqd_status read_findings(const struct quantum *quantum, const struct key_stats *from,
                           struct key_stats *out) {
    struct backend *backend = quantum->task->backend;
    return backend->ops->copy(backend, out, from, sizeof *out, quantum->err);
}

uniqd_status hold_input(const struct quantum *quantum) {
    struct distinct *state = distinct_of(quantum);
    if (state->pass.input.data) return plan_next_phase(quantum->plan);
    const uniqd_array *input = &quantum->task->job->input;
    const uint32_t size = (uint32_t)element_size(input);
    TRY(plan_scratch(quantum, array_bytes(input), false, &state->input_copy));
    struct pass pass = {.kind = PASS_PACK,
                        .start = quantum->plan->cursor,
                        .length = plan_piece(quantum, input->length, 2 * size, ROLE_BIT(INPUT))};
    TRY(stage_reader(quantum->staging, quantum->task, ROLE_INPUT, pass.start, pass.length, false,
                     &pass.copy.from, quantum->err));
    pass.copy.to = (struct writer){state->input_copy + pass.start * size, pass.length, size};
    TRY(plan_pass(quantum, &pass, NULL));
    if (pass.start + pass.length == input->length)
        state->pass.input = (struct reader){state->input_copy, size, size};
    return plan_progress(quantum->plan, pass.length, input->length);
}
