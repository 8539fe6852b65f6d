#include "tests/bench/step.h"

#include <assert.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/caller.h"
#include "tests/bench/contender.h"
#include "tests/bench/first_call.h"
#include "tests/bench/timing.h"

enum { GRAPH_TARGET_US = 4 };

/* The steps of a row. The floor's call is one small kernel, and a wait if the row's call waits. */
enum { EMPTY, FLOOR, OURS, FIRST_PEER };

struct steps {
    struct contender contenders[MAX_INTERLEAVED];
    struct timing_spec specs[MAX_INTERLEAVED];
    size_t count;
};

/* A time of 0 would read as none. */
static double net_us(double us, double empty_us, unsigned calls) {
    return MAX((us - empty_us) / calls, 0.01);
}

static uniqd_status time_steps(struct row_state *state, const struct steps *steps,
                               uniqd_error *err) {
    const unsigned calls = state->row->route->form == STEP_IN_GRAPH ? GRAPH_CALLS : 1;
    struct row_result *out = state->out;
    double us[MAX_INTERLEAVED];
    TRY(time_interleaved(steps->specs, steps->count, state->bench->settings->repetitions, us, err));
    out->ours_us = net_us(us[OURS], us[EMPTY], calls);
    out->floor_us = net_us(us[FLOOR], us[EMPTY], calls);
    for (size_t i = FIRST_PEER; i < steps->count; i++) {
        const struct contender *peer = &steps->contenders[i];
        row_result_add_peer(out, peer->who, peer->peer ? peer->peer->version() : peer->version, 0,
                            net_us(us[i], us[EMPTY], calls));
    }
    row_result_add_figure(out, "empty_step_us", us[EMPTY]);
    return UNIQD_OK;
}

/* From C */

static uniqd_status step_around(void *context, uniqd_error *err) {
    const struct step_call *call = context;
    TRY(caller_launch(err));
    if (call->run) TRY(call->run(call->context, err));
    TRY(caller_launch(err));
    return caller_wait(err);
}

static uniqd_status launch(void *context, uniqd_error *err) { return caller_launch(err); }

static uniqd_status launch_and_wait(void *context, uniqd_error *err) {
    TRY(caller_launch(err));
    return caller_wait(err);
}

uniqd_status measure_step_pair(struct step_call ours, struct step_call peer, const char *peer_name,
                               unsigned repetitions, struct row_result *out, uniqd_error *err) {
    struct step_call calls[] = {
        [FLOOR] = {.run = launch_and_wait}, [OURS] = ours, [FIRST_PEER] = peer};
    struct timing_spec specs[COUNT_OF(calls)];
    double us[COUNT_OF(calls)];
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        specs[i] = (struct timing_spec){step_around, .context = &calls[i]};
    TRY(time_interleaved(specs, COUNT_OF(specs), repetitions, us, err));
    out->ours_us = net_us(us[OURS], us[EMPTY], 1);
    out->floor_us += net_us(us[FLOOR], us[EMPTY], 1);
    row_result_add_peer(out, peer_name, cub_version(), 0, net_us(us[FIRST_PEER], us[EMPTY], 1));
    row_result_add_figure(out, "empty_step_us", us[EMPTY]);
    return UNIQD_OK;
}

/* They all write to one place, so outputs are checked after a step of their own. */
static uniqd_status check_step(struct step_call call, uniqd_error *err) {
    struct contender *contender = call.context;
    TRY(row_state_poison_outputs(contender->state, &contender->query.job, err));
    TRY(step_around(&call, err));
    return contender_check_outputs(contender, err);
}

static uniqd_status compare_calls(struct row_state *state, struct steps *steps, uniqd_error *err) {
    struct step_call calls[MAX_INTERLEAVED] = {
        [FLOOR] = {.run = launch_and_wait},
        [OURS] = {contender_run_ours, &steps->contenders[OURS]}};
    for (const struct peer_library *peer = state->side->device->peers; peer->name; peer++) {
        assert(steps->count < MAX_INTERLEAVED);
        struct contender *contender = &steps->contenders[steps->count];
        *contender = contender_in(state, peer->name, state->side->arena);
        contender->peer = peer;
        calls[steps->count] = (struct step_call){contender_run_peer, contender};
        const uniqd_status status = check_step(calls[steps->count], err);
        if (status == UNIQD_E_UNAVAILABLE) continue;
        TRY(status);
        steps->count++;
    }
    TRY(ensure_reference(state, err));
    TRY(check_step(calls[OURS], err));
    TRY(row_state_check_place(state, uniqd_stream_fallback_reason(), err));
    for (size_t i = 0; i < steps->count; i++)
        steps->specs[i] = (struct timing_spec){step_around, .context = &calls[i]};
    TRY(time_steps(state, steps, err));
    return check_step(calls[OURS], err);
}

/* From C, in a graph */

struct enqueued_counts {
    const struct contender *ours;
    int64_t *counts; /* in device memory, one for each call of the graph */
    unsigned calls;
};

static uniqd_status enqueue_count(void *context, uniqd_error *err) {
    struct enqueued_counts *enqueued = context;
    const struct row_state *state = enqueued->ours->state;
    int64_t *count = &enqueued->counts[enqueued->calls++ % GRAPH_CALLS];
    return uniqd_enqueue(bench_client(state->bench, state->row->route), &enqueued->ours->submitted,
                         &UNIQD_DEVICE_RESULT(.count = count), err);
}

static uniqd_status add_graph_calls(void *context, uniqd_error *err) {
    const struct step_call *call = context;
    for (int i = 0; i < GRAPH_CALLS; i++) {
        TRY(caller_launch(err));
        if (call->run) TRY(call->run(call->context, err));
    }
    return caller_launch(err);
}

static uniqd_status replay_and_wait(void *graph, uniqd_error *err) {
    TRY(caller_replay(graph, err));
    return caller_wait(err);
}

/* Leaves each graph as its spec's context. */
static uniqd_status time_graphs(struct row_state *state, struct steps *steps, int64_t *counts,
                                uniqd_error *err) {
    struct enqueued_counts enqueued = {&steps->contenders[OURS], .counts = counts};
    struct step_call calls[FIRST_PEER] = {
        [FLOOR] = {.run = launch}, [OURS] = {enqueue_count, &enqueued}};
    TRY(step_around(&calls[OURS], err)); /* loads the kernels */
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        steps->specs[i].step = replay_and_wait;
        TRY(caller_capture(add_graph_calls, &calls[i], &steps->specs[i].context, err));
    }
    state->out->ran_on = UNIQD_ON_STREAM; /* the only place that takes such a job */
    int64_t on_host[GRAPH_CALLS];
    memset(on_host, -1, sizeof on_host);
    TRY(state->side->device->copy(counts, on_host, sizeof on_host, err));
    TRY(time_steps(state, steps, err));
    TRY(state->side->device->copy(on_host, counts, sizeof on_host, err));
    for (int i = 0; i < GRAPH_CALLS; i++)
        row_state_check_answer(state, our_name, &(struct peer_answer){.number = on_host[i]});
    return UNIQD_OK;
}

static uniqd_status compare_graphs(struct row_state *state, struct steps *steps, uniqd_error *err) {
    const struct peer_device *device = state->side->device;
    const size_t bytes = GRAPH_CALLS * sizeof(int64_t);
    void *counts;
    TRY(ensure_reference(state, err));
    TRY(device->allocate(bytes, &counts, err));
    const uniqd_status status = time_graphs(state, steps, counts, err);
    for (size_t i = 0; i < steps->count; i++) caller_free_graph(steps->specs[i].context);
    device->release(counts, bytes);
    return status;
}

static uniqd_status measure_from_c(struct row_state *state, struct steps *steps, uniqd_error *err) {
    struct contender *ours = &steps->contenders[OURS];
    uniqd_array arena;
    TRY(bench_arena(state->bench, state->row, &arena, err));
    *ours = contender_in(state, our_name, arena);
    contender_prepare_ours(ours);
    TRY(row_state_copy(state, INPUTS, &state->query.job, &ours->query.job, err));
    return state->row->route->form == STEP_IN_GRAPH ? compare_graphs(state, steps, err)
                                                    : compare_calls(state, steps, err);
}

/* From Python, which makes the steps itself */

static uniqd_status run_unchecked(void *context, uniqd_error *err) {
    struct contender *contender = context;
    return python_run(contender->python, contender->who, &contender->from_python, err);
}

/* Runs it once too, to find out whether it can. */
static uniqd_status enter_python(struct row_state *state, struct steps *steps, size_t index,
                                 const char *who, bool *has_inputs, uniqd_error *err) {
    assert(index < MAX_INTERLEAVED);
    struct contender *contender = &steps->contenders[index];
    struct timing_spec *spec = &steps->specs[index];
    *contender = contender_in_python(state, who, state->bench->python);
    *spec = (struct timing_spec){index < OURS ? run_unchecked : contender_run_python,
                                 .own_us = &contender->from_python.us, .context = contender};
    TRY(contender_choose(contender, err));
    TRY(contender_load(contender, has_inputs, err));
    return spec->step(contender, err);
}

static uniqd_status measure_from_python(struct row_state *state, struct steps *steps,
                                        uniqd_error *err) {
    static const char *const names[FIRST_PEER] = {"empty step", "floor", our_name};
    bool has_inputs = false;
    struct contender ours = contender_in_python(state, our_name, state->bench->python);
    TRY(contender_choose(&ours, err));
    for (const char *const *name = python_peers(state->row->route, UNIQD_ON_GPU); *name; name++) {
        const uniqd_status status =
            enter_python(state, steps, steps->count, *name, &has_inputs, err);
        if (status == UNIQD_OK) steps->count++;
        else contender_drop(&steps->contenders[steps->count], status, err);
    }
    if (steps->count == FIRST_PEER) TRY(ensure_reference(state, err));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        TRY(enter_python(state, steps, i, names[i], &has_inputs, err));
    TRY(row_state_check_place(state, NULL, err));
    TRY(time_steps(state, steps, err));
    for (size_t i = steps->count - 1; i >= OURS; i--)
        TRY(contender_check_outputs(&steps->contenders[i], err));
    return UNIQD_OK;
}

uniqd_status measure_step(struct row_state *state, uniqd_error *err) {
    const struct bench_route *route = state->row->route;
    if (route->form == STEP_FIRST_CALL) return measure_first_call(state, err);
    if (route->form == STEP_IN_GRAPH) state->out->target_us = GRAPH_TARGET_US;
    struct steps steps = {.count = FIRST_PEER};
    return route->caller == FROM_C ? measure_from_c(state, &steps, err)
                                   : measure_from_python(state, &steps, err);
}
