#include "tests/bench/measure.h"

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/floor.h"
#include "tests/bench/layout.h"
#include "tests/bench/parallel.h"
#include "tests/bench/row_state.h"
#include "tests/bench/timing.h"
#include "tests/bench/transport.h"

enum { COMPILE_LIMIT_US = 300000, LONGEST_SMALL_JOB = 4 * MIB, LONGEST_CACHED_JOB = 200 * MIB };

static const char our_name[] = "uniqd";

/* One implementation's timed run of the row. */
struct timed_run {
    struct row_state *state;
    const char *who;
    struct peer_query query; /* with its job in the implementation's memory */
    const struct peer_library *peer;
    uniqd_job on_host;   /* where a peer's arrays come from and go to, if they are staged */
    uniqd_job submitted; /* ours */
    char expression[EXPRESSION_BYTES];
    struct python_result from_python;
};

static struct timed_run timed_run_in(struct row_state *state, const char *who, uniqd_array arena) {
    struct timed_run timed = {state, who, .query = state->query};
    timed.query.job = job_in(state->row, arena);
    return timed;
}

static bool is_on_gpu(const struct row_state *state) { return state->side == &state->bench->gpu; }

static uniqd_status time_run(struct timed_run *timed, struct timing_spec spec, double *us,
                             uniqd_error *err) {
    const struct row_state *state = timed->state;
    spec.context = timed;
    spec.reset_every_step |= row_state_is_in_place(state);
    if (timed->who != our_name) {
        spec.best_peer_us = row_result_best_peer(state->out, ANY_PEER)->us;
        spec.starts_warm = !is_on_gpu(state);
    }
    return time_median(&spec, state->bench->settings->repetitions, us, err);
}

static uniqd_status poison_outputs(void *context, uniqd_error *err) {
    const struct timed_run *timed = context;
    return row_state_poison_outputs(timed->state, &timed->query.job, err);
}

/* Peers in this process */

static uniqd_status step_peer(void *context, uniqd_error *err) {
    struct timed_run *timed = context;
    const uniqd_job *job = &timed->query.job;
    const bool is_staged = timed->on_host.size;
    struct peer_answer answer = {0};
    if (is_staged) TRY(row_state_copy(timed->state, INPUTS, &timed->on_host, job, err));
    TRY(timed->peer->run(&timed->query, &answer, err));
    row_state_check_answer(timed->state, timed->who, &answer);
    return is_staged ? row_state_copy(timed->state, OUTPUTS, job, &timed->on_host, err) : UNIQD_OK;
}

/* ours is our job, with its inputs in place. */
static uniqd_status time_peers(struct row_state *state, const uniqd_job *ours, uniqd_error *err) {
    struct timed_run timed = timed_run_in(state, NULL, state->side->arena);
    if (route_is_staged(state->row->route)) timed.on_host = *ours;
    TRY(row_state_copy(state, INPUTS, &state->query.job, &timed.query.job, err));
    for (timed.peer = state->side->device->peers; (timed.who = timed.peer->name); timed.peer++) {
        double us;
        const uniqd_status status =
            time_run(&timed, (struct timing_spec){step_peer, .reset = poison_outputs}, &us, err);
        if (status == UNIQD_E_UNAVAILABLE) continue;
        TRY(status);
        TRY(row_state_check_outputs(state, timed.who, &timed.query.job, err));
        const unsigned threads = is_on_gpu(state) ? 0 : timed.peer->all_threads ? core_count() : 1;
        row_result_add_peer(state->out, timed.who, timed.peer->version(), threads, us);
    }
    return UNIQD_OK;
}

/* For a row whose peers are all missing: not timed, but our answers are still checked. */
static uniqd_status run_reference(struct row_state *state, uniqd_error *err) {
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

static uniqd_status step_python(void *context, uniqd_error *err) {
    struct timed_run *timed = context;
    TRY(python_run(timed->state->bench->python, &timed->from_python, err));
    row_state_check_answer(timed->state, timed->who, &timed->from_python.answer);
    return UNIQD_OK;
}

static struct timed_run timed_run_in_python(struct row_state *state, const char *who) {
    return timed_run_in(state, who, (uniqd_array){.data = state->bench->python->memory});
}

static uniqd_status choose(const struct timed_run *timed, const char *who, struct peer_time *out,
                           uniqd_error *err) {
    const struct bench_context *bench = timed->state->bench;
    const struct python_job job = {who, timed->state->row->name, &timed->query,
                                   is_on_gpu(timed->state) ? bench->peer_gpu.ordinal : -1,
                                   uniqd_address(bench->clients[OVER_UNIX])};
    return python_choose(bench->python, &job, out->note, sizeof out->note, err);
}

/* *has_inputs says whether Python's memory holds them yet. */
static uniqd_status time_chosen(struct timed_run *timed, bool *has_inputs, double *us,
                                uniqd_error *err) {
    struct row_state *state = timed->state;
    struct python *python = state->bench->python;
    const uniqd_job *job = &timed->query.job;
    if (!*has_inputs) TRY(row_state_copy(state, INPUTS, &state->query.job, job, err));
    *has_inputs = true;
    TRY(python_load(python, err));
    TRY(time_run(timed, (struct timing_spec){step_python, .own_us = &timed->from_python.us}, us,
                 err));
    TRY(python_store(python, job, timed->from_python.answer.number, err));
    return row_state_check_outputs(state, timed->who, job, err);
}

/* A peer that fails is missing, which is no fault of the row's. */
static void time_python_peers(struct row_state *state, bool *has_inputs) {
    const struct bench_row *row = state->row;
    for (const char *const *name = python_peers(row->route, bench_place(state->bench, row->route));
         *name; name++) {
        struct timed_run timed = timed_run_in_python(state, *name);
        struct peer_time peer = {.threads = !is_on_gpu(state)};
        uniqd_error err;
        uniqd_status status = choose(&timed, *name, &peer, &err);
        if (status == UNIQD_E_NOT_FOUND) continue;
        if (!state->bench->python->pid) {
            row_result_add_peer(state->out, "Python peers", err.message, 0, 0);
            return;
        }
        if (status == UNIQD_OK && row->tiles > 1)
            status = error_set(&err, UNIQD_E_UNAVAILABLE,
                               "not tried, as its temporaries are many times this size");
        if (status == UNIQD_OK) status = time_chosen(&timed, has_inputs, &peer.us, &err);
        if (status == UNIQD_OK)
            row_result_add_peer(state->out, *name, peer.note, peer.threads, peer.us);
        else row_result_add_peer(state->out, *name, err.message, peer.threads, 0);
        if (status != UNIQD_OK && status != UNIQD_E_UNAVAILABLE && !interrupted)
            fprintf(stderr, "uniqd-bench: %s: %s failed: %s\n", row->name, *name, err.message);
    }
}

static uniqd_status choose_ours(const struct timed_run *timed, uniqd_error *err) {
    const uniqd_status status =
        choose(timed, timed->state->row->route->name, &(struct peer_time){0}, err);
    return status == UNIQD_E_UNAVAILABLE ? CANNOT_RUN_HERE : status;
}

static uniqd_status compare_from_python(struct row_state *state, uniqd_error *err) {
    struct timed_run timed = timed_run_in_python(state, our_name);
    bool has_inputs = false;
    TRY(choose_ours(&timed, err));
    time_python_peers(state, &has_inputs);
    if (!state->outputs_reference) TRY(run_reference(state, err));
    TRY(choose_ours(&timed, err));
    TRY(time_chosen(&timed, &has_inputs, &state->out->ours_us, err));
    state->out->ran_on = timed.from_python.ran_on;
    return UNIQD_OK;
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

static uniqd_status reset_ours(void *context, uniqd_error *err) {
    struct timed_run *timed = context;
    expression_write(timed->query.divisor, timed->state->row->workload->variation,
                     timed->expression);
    return poison_outputs(timed, err);
}

static uniqd_status step_ours(void *context, uniqd_error *err) {
    struct timed_run *timed = context;
    struct row_state *state = timed->state;
    uniqd_result result;
    TRY(uniqd_run(state->bench->clients[state->row->route->transport], &timed->submitted, &result,
                  err));
    state->out->ran_on = result.ran_on;
    const struct peer_answer answer = answer_of(&timed->submitted, &result);
    row_state_check_answer(state, our_name, &answer);
    return UNIQD_OK;
}

static uniqd_status time_ours(struct timed_run *timed, uniqd_error *err) {
    struct row_state *state = timed->state;
    const enum bench_call call = timed->query.call;
    timed->submitted = timed->query.job;
    timed->submitted.on = bench_place(state->bench, state->row->route);
    if (row_state_is_in_place(state)) timed->submitted.input = timed->submitted.output;
    if (call == CALL_COUNT_MULTIPLES || call == CALL_SELECT_MULTIPLES)
        timed->submitted.predicate.text = timed->expression;
    struct timing_spec spec = {step_ours, reset_ours,
                               .reset_every_step = state->row->workload->variation};
    if (is_on_gpu(state) && state->row->bytes <= LONGEST_SMALL_JOB && !spec.reset_every_step)
        spec.settling_us = PERSISTENT_KERNEL_RESUMES_US;
    TRY(time_run(timed, spec, &state->out->ours_us, err));
    return row_state_check_outputs(state, our_name, &timed->query.job, err);
}

static uniqd_status compare_from_c(struct row_state *state, uniqd_error *err) {
    uniqd_array arena;
    TRY(bench_arena(state->bench, state->row, &arena, err));
    struct timed_run timed = timed_run_in(state, our_name, arena);
    TRY(row_state_copy(state, INPUTS, &state->query.job, &timed.query.job, err));
    TRY(time_peers(state, &timed.query.job, err));
    /* They would only add a copy that is the same for all to a time that is not the best. */
    if (!route_is_staged(state->row->route)) time_python_peers(state, &(bool){false});
    if (!state->outputs_reference) TRY(run_reference(state, err));
    return time_ours(&timed, err);
}

/* Floors */

static uniqd_status wait_for_stream(void *context, uniqd_error *err) {
    const struct peer_side *side = context;
    return side->device->copy(side->arena.data, side->arena.data, 0, err);
}

/* The bare cost of the transport. For the caller's device memory that includes a wait for its
 * stream, which has nothing to do. */
static uniqd_status time_transport(const struct row_state *state, uint64_t bytes, double *us,
                                   uniqd_error *err) {
    const struct bench_route *route = state->row->route;
    const unsigned repetitions = state->bench->settings->repetitions;
    const struct timing_spec wait = {wait_for_stream, .context = (void *)state->side};
    double wait_us = 0;
    if (route->memory == IN_DEVICE) TRY(time_best(&wait, repetitions, &wait_us, err));
    const bool carries = route->transport != OVER_UNIX && route->memory == IN_HOST;
    TRY(transport_time(route->transport, carries ? bytes : 0, repetitions, us, err));
    *us += wait_us;
    return UNIQD_OK;
}

static uniqd_status find_floor(const struct row_state *state, uniqd_error *err) {
    const struct bench_route *route = state->row->route;
    const struct traffic traffic = row_traffic(state->row, state->answer.number);
    const uint64_t bytes = traffic.read + traffic.written;
    double speed = state->side->copy_bytes_per_us;
    if (!is_on_gpu(state) && bytes <= MIN(LONGEST_CACHED_JOB, state->side->arena.length))
        TRY(time_short_copy(state->bench->settings, state->side->arena.data, bytes, &speed, err));
    state->out->floor_us = (double)bytes / speed;
    if (route_is_staged(route)) /* PCIe is full duplex */
        state->out->floor_us =
            (double)MAX(traffic.read, traffic.written) / state->side->upload_bytes_per_us;
    if (route->transport == OVER_UNIX && route->memory != IN_DEVICE) return UNIQD_OK;
    double transport_us;
    TRY(time_transport(state, bytes, &transport_us, err));
    state->out->floor_us += transport_us;
    row_result_add_figure(state->out, "transport_us", transport_us);
    return UNIQD_OK;
}

static uniqd_status step_ping(void *client, uniqd_error *err) { return uniqd_ping(client, err); }

static uniqd_status measure_ping(const struct bench_context *bench, enum bench_transport transport,
                                 struct row_result *out, uniqd_error *err) {
    const struct timing_spec ping = {.step = step_ping, .context = bench->clients[transport]};
    out->ran_on = UNIQD_ON_CPU;
    TRY(transport_time(transport, 0, bench->settings->repetitions, &out->floor_us, err));
    return time_median(&ping, bench->settings->repetitions, &out->ours_us, err);
}

static uniqd_status measure_job(struct bench_context *bench, const struct bench_row *row,
                                struct row_result *out, uniqd_error *err) {
    struct row_state state;
    TRY(row_state_begin(bench, row, out, &state, err));
    TRY(row->route->caller == FROM_C ? compare_from_c(&state, err)
                                     : compare_from_python(&state, err));
    return find_floor(&state, err);
}

uniqd_status measure(struct bench_context *bench, const struct bench_row *row,
                     struct row_result *out, uniqd_error *err) {
    TRY(bench_check(bench, row, err));
    TRY(row->workload->call == CALL_PING ? measure_ping(bench, row->route->transport, out, err)
                                         : measure_job(bench, row, out, err));
    row_result_set_target(out, row->workload->variation == NEW_SHAPE
                                   ? COMPILE_LIMIT_US
                                   : row_result_default_target_us(out));
    return UNIQD_OK;
}
