#include "tests/bench/contender.h"

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/parallel.h"
#include "tests/bench/timing.h"
#include "tests/bench/unsorted.h"

const char our_name[] = "uniqd";

struct contender contender_in(struct row_state *state, const char *who, uniqd_array arena) {
    struct contender contender = {state, who, .query = state->query};
    contender.query.job = job_in(state->row, arena);
    return contender;
}

/* Our side, from C */

struct peer_answer answer_of(const uniqd_job *job, const uniqd_result *result) {
    switch (job->operation) {
    case UNIQD_OP_EQUAL: return (struct peer_answer){.number = result->equal};
    case UNIQD_OP_FIND:
    case UNIQD_OP_MISMATCH:
    case UNIQD_OP_ADJACENT_FIND: return (struct peer_answer){.number = result->index};
    case UNIQD_OP_DIFF:
        return (struct peer_answer){result->count,
                                    {result->index, result->max_abs_index, result->max_rel_index,
                                     result->max_abs, result->max_rel}};
    default: return (struct peer_answer){.number = result->count};
    }
}

void contender_prepare_ours(struct contender *contender) {
    const struct row_state *state = contender->state;
    const struct bench_route *route = state->row->route;
    const enum bench_call call = contender->query.call;
    uniqd_job *job = &contender->submitted;
    *job = contender->query.job;
    job->on = route->form ? UNIQD_ON_AUTO : bench_place(state->bench, route);
    if (row_state_is_in_place(state)) job->input = job->output;
    expression_write(contender->query.divisor, SAME_TEXT, contender->expression);
    if (call == CALL_COUNT_MULTIPLES || call == CALL_SELECT_MULTIPLES)
        job->predicate.text = contender->expression;
}

uniqd_status contender_run_ours(void *context, uniqd_error *err) {
    struct contender *contender = context;
    struct row_state *state = contender->state;
    uniqd_result result;
    TRY(uniqd_run(bench_client(state->bench, state->row->route), &contender->submitted, &result,
                  err));
    state->out->ran_on = result.ran_on;
    const struct peer_answer answer = answer_of(&contender->submitted, &result);
    row_state_check_answer(state, our_name, &answer);
    return UNIQD_OK;
}

/* Peers in this process */

uniqd_status contender_run_peer(void *context, uniqd_error *err) {
    struct contender *contender = context;
    struct row_state *state = contender->state;
    const uniqd_job *job = &contender->query.job;
    const bool is_staged = contender->on_host.size;
    struct peer_answer answer = {0};
    if (is_staged) TRY(row_state_copy(state, INPUTS, &contender->on_host, job, err));
    TRY(contender->peer->run(&contender->query, &answer, err));
    row_state_check_answer(state, contender->who, &answer);
    return is_staged ? row_state_copy(state, OUTPUTS, job, &contender->on_host, err) : UNIQD_OK;
}

uniqd_status ensure_reference(struct row_state *state, uniqd_error *err) {
    if (state->outputs_reference) return UNIQD_OK;
    const struct peer_library *peer = &host_device.peers[0];
    struct peer_answer answer = {0};
    const uniqd_status status = peer->run(&state->query, &answer, err);
    if (status == UNIQD_E_UNAVAILABLE)
        return error_set(err, CANNOT_RUN_HERE, "no peer is here to check the answer");
    TRY(status);
    row_state_check_answer(state, peer->name, &answer);
    return row_state_check_outputs(state, peer->name, &state->query.job, err);
}

/* Implementations in Python */

struct contender contender_in_python(struct row_state *state, const char *who,
                                     struct python *python) {
    struct contender contender = contender_in(state, who, (uniqd_array){.data = python->memory});
    contender.python = python;
    return contender;
}

uniqd_status contender_choose(struct contender *contender, uniqd_error *err) {
    const struct row_state *state = contender->state;
    const struct python_job job = {contender->who, state->row->name, &contender->query,
                                   row_state_is_on_gpu(state) ? state->bench->peer_gpu.ordinal : -1,
                                   uniqd_address(bench_client(state->bench, state->row->route))};
    const uniqd_status status =
        python_choose(contender->python, &job, contender->version, sizeof contender->version, err);
    return status == UNIQD_E_UNAVAILABLE && contender->who == our_name ? CANNOT_RUN_HERE : status;
}

uniqd_status contender_load(struct contender *contender, bool *has_inputs, uniqd_error *err) {
    const struct row_state *state = contender->state;
    if (!*has_inputs)
        TRY(row_state_copy(state, INPUTS, &state->query.job, &contender->query.job, err));
    *has_inputs = true;
    return python_load(contender->python, contender->who, err);
}

uniqd_status contender_run_python(void *context, uniqd_error *err) {
    struct contender *contender = context;
    TRY(python_run(contender->python, contender->who, &contender->from_python, err));
    if (contender->who == our_name) contender->state->out->ran_on = contender->from_python.ran_on;
    row_state_check_answer(contender->state, contender->who, &contender->from_python.answer);
    return UNIQD_OK;
}

unsigned contender_threads(const struct contender *contender) {
    if (row_state_is_on_gpu(contender->state)) return 0;
    return python_peer_is_engine(contender->who) ? core_count() : 1;
}

void contender_drop(const struct contender *contender, uniqd_status status,
                    const uniqd_error *why) {
    const struct row_state *state = contender->state;
    if (status == UNIQD_E_NOT_FOUND) return;
    row_result_add_peer(state->out, contender->who, why->message, contender_threads(contender), 0);
    if (status != UNIQD_E_UNAVAILABLE && !interrupted)
        fprintf(stderr, "uniqd-bench: %s: %s failed: %s\n", state->row->name, contender->who,
                why->message);
}

uniqd_status contender_check_outputs(struct contender *contender, uniqd_error *err) {
    const uniqd_job *job = &contender->query.job;
    if (contender->python)
        TRY(python_store(contender->python, contender->who, job,
                         contender->from_python.answer.number, err));
    if (contender->who == our_name && job->unsorted && job->inverse.type &&
        !is_in_order_of_appearance(&job->inverse))
        error_format(&contender->state->out->wrong, "the values are not in order of appearance");
    return row_state_check_outputs(contender->state, contender->who, job, err);
}
