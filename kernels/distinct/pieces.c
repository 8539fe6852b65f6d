/* What distinct's phases have in common. */
#include "kernels/distinct/routes.h"

#define MAX_PASS_LENGTH (UINT64_C(1) << 31)

struct key_pass next_pass(const struct turn *turn, enum key_pass_kind kind, uint64_t extent,
                          uint64_t bytes_each, unsigned roles) {
    struct key_pass pass = distinct_of(turn)->pass;
    pass.kind = kind;
    pass.start = turn->plan->cursor;
    pass.length = MIN(plan_piece(turn, extent, bytes_each, roles), MAX_PASS_LENGTH);
    return pass;
}

uniqd_status next_input_pass(const struct turn *turn, enum key_pass_kind kind, uint64_t bytes_each,
                             unsigned roles, struct key_pass *out) {
    const bool is_held = distinct_of(turn)->pass.input.data;
    *out = next_pass(turn, kind, element_count(turn), bytes_each,
                     roles | (is_held ? 0 : ROLE_BIT(INPUT)));
    if (is_held) return UNIQD_OK;
    out->input_start = out->start;
    return stage_reader(turn->stage, turn->task, ROLE_INPUT, out->start, out->length, false,
                        &out->input, turn->err);
}

uniqd_status run_pass(const struct turn *turn, const struct key_pass *pass) {
    struct backend *backend = turn->task->backend;
    return backend->ops->key_pass(backend, turn->lane, pass, turn->err);
}

uniqd_status read_findings(const struct turn *turn, const struct findings *from,
                           struct findings *out) {
    struct backend *backend = turn->task->backend;
    return backend->ops->copy(backend, out, from, sizeof *out, turn->err);
}

uniqd_status hold_input(const struct turn *turn) {
    struct distinct *state = distinct_of(turn);
    if (state->pass.input.data) return plan_next_phase(turn->plan);
    const uniqd_array *input = &turn->task->job->input;
    const uint32_t size = (uint32_t)element_size(input);
    TRY(plan_scratch(turn, array_bytes(input), false, &state->input_copy));
    struct pass pass = {.kind = PASS_PACK,
                        .start = turn->plan->cursor,
                        .length = plan_piece(turn, input->length, 2 * size, ROLE_BIT(INPUT))};
    TRY(stage_reader(turn->stage, turn->task, ROLE_INPUT, pass.start, pass.length, false,
                     &pass.copy.from, turn->err));
    pass.copy.to = (struct writer){state->input_copy + pass.start * size, pass.length, size};
    TRY(plan_pass(turn, &pass, NULL));
    if (pass.start + pass.length == input->length)
        state->pass.input = (struct reader){state->input_copy, size, size};
    return plan_progress(turn->plan, pass.length, input->length);
}
