#include "tests/bench/measure.h"

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/floor.h"
#include "tests/bench/layout.h"
#include "tests/bench/parallel.h"
#include "tests/bench/timing.h"
#include "tests/bench/transport.h"
#include "tests/bench/trial.h"

enum { COMPILE_LIMIT_US = 300000, LONGEST_SMALL_JOB = 4 * MIB, LONGEST_CACHED_JOB = 200 * MIB };

static const char our_name[] = "uniqd";

/* One contender's turn at the row. */
struct turn {
    struct trial *trial;
    const char *who;
    struct question question; /* with its job in the contender's memory */
    const struct peer *peer;
    uniqd_job on_host;  /* where a peer's arrays come from and go to, if they are staged */
    uniqd_job as_asked; /* ours */
    char expression[EXPRESSION_BYTES];
    struct python_result from_python;
};

static struct turn turn_in(struct trial *trial, const char *who, uniqd_array arena) {
    struct turn turn = {trial, who, .question = trial->question};
    turn.question.job = job_in(trial->row, arena);
    return turn;
}

static bool is_on_gpu(const struct trial *trial) { return trial->side == &trial->rig->gpu; }

static uniqd_status time_turn(struct turn *turn, struct experiment experiment, double *us,
                              uniqd_error *err) {
    const struct trial *trial = turn->trial;
    experiment.context = turn;
    experiment.reset_every_step |= trial_is_in_place(trial);
    if (turn->who != our_name) {
        experiment.rival_us = finding_best_peer(trial->out, ANY_PEER)->us;
        experiment.starts_warm = !is_on_gpu(trial);
    }
    return time_median(&experiment, trial->rig->settings->repetitions, us, err);
}

static uniqd_status wipe(void *context, uniqd_error *err) {
    const struct turn *turn = context;
    return trial_wipe(turn->trial, &turn->question.job, err);
}

/* Peers in this process */

static uniqd_status step_peer(void *context, uniqd_error *err) {
    struct turn *turn = context;
    const uniqd_job *job = &turn->question.job;
    const bool is_staged = turn->on_host.size;
    struct answer answer = {0};
    if (is_staged) TRY(trial_move(turn->trial, INPUTS, &turn->on_host, job, err));
    TRY(turn->peer->run(&turn->question, &answer, err));
    trial_check_answer(turn->trial, turn->who, &answer);
    return is_staged ? trial_move(turn->trial, OUTPUTS, job, &turn->on_host, err) : UNIQD_OK;
}

/* ours is our job, with its inputs in place. */
static uniqd_status time_peers(struct trial *trial, const uniqd_job *ours, uniqd_error *err) {
    struct turn turn = turn_in(trial, NULL, trial->side->arena);
    if (route_is_staged(trial->row->route)) turn.on_host = *ours;
    TRY(trial_move(trial, INPUTS, &trial->question.job, &turn.question.job, err));
    for (turn.peer = trial->side->device->peers; (turn.who = turn.peer->name); turn.peer++) {
        double us;
        const uniqd_status status =
            time_turn(&turn, (struct experiment){step_peer, .reset = wipe}, &us, err);
        if (status == UNIQD_E_UNAVAILABLE) continue;
        TRY(status);
        TRY(trial_check_outputs(trial, turn.who, &turn.question.job, err));
        const unsigned threads = is_on_gpu(trial) ? 0 : turn.peer->all_threads ? core_count() : 1;
        finding_add_peer(trial->out, turn.who, turn.peer->version(), threads, us);
    }
    return UNIQD_OK;
}

/* For a row whose peers are all missing: not timed, but our answers are still checked. */
static uniqd_status ask_referee(struct trial *trial, uniqd_error *err) {
    const struct peer *peer = &host_device.peers[0];
    struct answer answer = {0};
    const uniqd_status status = peer->run(&trial->question, &answer, err);
    if (status == UNIQD_E_UNAVAILABLE)
        return error_set(err, CANNOT_RUN_HERE, "no peer is here to check the answer");
    TRY(status);
    trial_check_answer(trial, peer->name, &answer);
    return trial_check_outputs(trial, peer->name, &trial->question.job, err);
}

/* Contenders in Python */

static uniqd_status step_python(void *context, uniqd_error *err) {
    struct turn *turn = context;
    TRY(python_run(turn->trial->rig->python, &turn->from_python, err));
    trial_check_answer(turn->trial, turn->who, &turn->from_python.answer);
    return UNIQD_OK;
}

static struct turn turn_in_python(struct trial *trial, const char *who) {
    return turn_in(trial, who, (uniqd_array){.data = trial->rig->python->memory});
}

static uniqd_status choose(const struct turn *turn, const char *who, struct peer_time *out,
                           uniqd_error *err) {
    const struct rig *rig = turn->trial->rig;
    const struct python_job job = {who, turn->trial->row->name, &turn->question,
                                   is_on_gpu(turn->trial) ? rig->peer_gpu.ordinal : -1,
                                   uniqd_address(rig->clients[OVER_UNIX])};
    return python_choose(rig->python, &job, out->note, sizeof out->note, err);
}

/* *has_inputs says whether Python's memory holds them yet. */
static uniqd_status time_chosen(struct turn *turn, bool *has_inputs, double *us, uniqd_error *err) {
    struct trial *trial = turn->trial;
    struct python *python = trial->rig->python;
    const uniqd_job *job = &turn->question.job;
    if (!*has_inputs) TRY(trial_move(trial, INPUTS, &trial->question.job, job, err));
    *has_inputs = true;
    TRY(python_load(python, err));
    TRY(time_turn(turn, (struct experiment){step_python, .own_us = &turn->from_python.us}, us,
                  err));
    TRY(python_store(python, job, turn->from_python.answer.number, err));
    return trial_check_outputs(trial, turn->who, job, err);
}

/* A peer that fails is missing, which is no fault of the row's. */
static void time_python_peers(struct trial *trial, bool *has_inputs) {
    const struct row *row = trial->row;
    for (const char *const *name = python_peers(row->route, rig_place(trial->rig, row->route));
         *name; name++) {
        struct turn turn = turn_in_python(trial, *name);
        struct peer_time peer = {.threads = !is_on_gpu(trial)};
        uniqd_error err;
        uniqd_status status = choose(&turn, *name, &peer, &err);
        if (status == UNIQD_E_NOT_FOUND) continue;
        if (!trial->rig->python->pid) {
            finding_add_peer(trial->out, "Python peers", err.message, 0, 0);
            return;
        }
        if (status == UNIQD_OK && row->tiles > 1)
            status = error_set(&err, UNIQD_E_UNAVAILABLE,
                               "not tried, as its temporaries are many times this size");
        if (status == UNIQD_OK) status = time_chosen(&turn, has_inputs, &peer.us, &err);
        if (status == UNIQD_OK)
            finding_add_peer(trial->out, *name, peer.note, peer.threads, peer.us);
        else finding_add_peer(trial->out, *name, err.message, peer.threads, 0);
        if (status != UNIQD_OK && status != UNIQD_E_UNAVAILABLE && !interrupted)
            fprintf(stderr, "uniqd-bench: %s: %s failed: %s\n", row->name, *name, err.message);
    }
}

static uniqd_status choose_ours(const struct turn *turn, uniqd_error *err) {
    const uniqd_status status =
        choose(turn, turn->trial->row->route->name, &(struct peer_time){0}, err);
    return status == UNIQD_E_UNAVAILABLE ? CANNOT_RUN_HERE : status;
}

static uniqd_status race_from_python(struct trial *trial, uniqd_error *err) {
    struct turn turn = turn_in_python(trial, our_name);
    bool has_inputs = false;
    TRY(choose_ours(&turn, err));
    time_python_peers(trial, &has_inputs);
    if (!trial->outputs_referee) TRY(ask_referee(trial, err));
    TRY(choose_ours(&turn, err));
    TRY(time_chosen(&turn, &has_inputs, &trial->out->ours_us, err));
    trial->out->ran_on = turn.from_python.ran_on;
    return UNIQD_OK;
}

/* Our side, from C */

struct answer answer_of(const uniqd_job *job, const uniqd_result *result) {
    switch (job->operation) {
    case UNIQD_OP_EQUAL: return (struct answer){.number = result->equal};
    case UNIQD_OP_FIND:
    case UNIQD_OP_MISMATCH:
    case UNIQD_OP_ADJACENT_FIND: return (struct answer){.number = result->index};
    case UNIQD_OP_DIFF:
        return (struct answer){result->count,
                               {result->index, result->max_abs_index, result->max_rel_index,
                                result->max_abs, result->max_rel}};
    default: return (struct answer){.number = result->count};
    }
}

static uniqd_status reset_ours(void *context, uniqd_error *err) {
    struct turn *turn = context;
    expression_write(turn->question.divisor, turn->trial->row->workload->novelty, turn->expression);
    return wipe(turn, err);
}

static uniqd_status step_ours(void *context, uniqd_error *err) {
    struct turn *turn = context;
    struct trial *trial = turn->trial;
    uniqd_result result;
    TRY(uniqd_run(trial->rig->clients[trial->row->route->transport], &turn->as_asked, &result,
                  err));
    trial->out->ran_on = result.ran_on;
    const struct answer answer = answer_of(&turn->as_asked, &result);
    trial_check_answer(trial, our_name, &answer);
    return UNIQD_OK;
}

static uniqd_status time_ours(struct turn *turn, uniqd_error *err) {
    struct trial *trial = turn->trial;
    const enum call call = turn->question.call;
    turn->as_asked = turn->question.job;
    turn->as_asked.on = rig_place(trial->rig, trial->row->route);
    if (trial_is_in_place(trial)) turn->as_asked.input = turn->as_asked.output;
    if (call == CALL_COUNT_MULTIPLES || call == CALL_SELECT_MULTIPLES)
        turn->as_asked.predicate.text = turn->expression;
    struct experiment experiment = {step_ours, reset_ours,
                                    .reset_every_step = trial->row->workload->novelty};
    if (is_on_gpu(trial) && trial->row->bytes <= LONGEST_SMALL_JOB && !experiment.reset_every_step)
        experiment.settling_us = LINGERING_RESUMES_US;
    TRY(time_turn(turn, experiment, &trial->out->ours_us, err));
    return trial_check_outputs(trial, our_name, &turn->question.job, err);
}

static uniqd_status race_from_c(struct trial *trial, uniqd_error *err) {
    uniqd_array arena;
    TRY(rig_arena(trial->rig, trial->row, &arena, err));
    struct turn turn = turn_in(trial, our_name, arena);
    TRY(trial_move(trial, INPUTS, &trial->question.job, &turn.question.job, err));
    TRY(time_peers(trial, &turn.question.job, err));
    /* They would only add a copy that is the same for all to a time that is not the best. */
    if (!route_is_staged(trial->row->route)) time_python_peers(trial, &(bool){false});
    if (!trial->outputs_referee) TRY(ask_referee(trial, err));
    return time_ours(&turn, err);
}

/* Floors */

static uniqd_status wait_for_stream(void *context, uniqd_error *err) {
    const struct peer_side *side = context;
    return side->device->copy(side->arena.data, side->arena.data, 0, err);
}

/* The bare cost of the way in. For the caller's device memory that includes a wait for its stream,
 * which has nothing to do. */
static uniqd_status time_transport(const struct trial *trial, uint64_t bytes, double *us,
                                   uniqd_error *err) {
    const struct route *route = trial->row->route;
    const unsigned repetitions = trial->rig->settings->repetitions;
    const struct experiment wait = {wait_for_stream, .context = (void *)trial->side};
    double wait_us = 0;
    if (route->memory == IN_DEVICE) TRY(time_best(&wait, repetitions, &wait_us, err));
    const bool carries = route->transport != OVER_UNIX && route->memory == IN_HOST;
    TRY(transport_time(route->transport, carries ? bytes : 0, repetitions, us, err));
    *us += wait_us;
    return UNIQD_OK;
}

static uniqd_status find_floor(const struct trial *trial, uniqd_error *err) {
    const struct route *route = trial->row->route;
    const struct traffic traffic = row_traffic(trial->row, trial->answer.number);
    const uint64_t bytes = traffic.read + traffic.written;
    double speed = trial->side->copy_bytes_per_us;
    if (!is_on_gpu(trial) && bytes <= MIN(LONGEST_CACHED_JOB, trial->side->arena.length))
        TRY(time_short_copy(trial->rig->settings, trial->side->arena.data, bytes, &speed, err));
    trial->out->floor_us = (double)bytes / speed;
    if (route_is_staged(route)) /* the link to a card carries both ways at once */
        trial->out->floor_us =
            (double)MAX(traffic.read, traffic.written) / trial->side->upload_bytes_per_us;
    if (route->transport == OVER_UNIX && route->memory != IN_DEVICE) return UNIQD_OK;
    double transport_us;
    TRY(time_transport(trial, bytes, &transport_us, err));
    trial->out->floor_us += transport_us;
    finding_add(trial->out, "transport_us", transport_us);
    return UNIQD_OK;
}

static uniqd_status step_ping(void *client, uniqd_error *err) { return uniqd_ping(client, err); }

static uniqd_status measure_ping(const struct rig *rig, enum transport transport,
                                 struct finding *out, uniqd_error *err) {
    const struct experiment ping = {.step = step_ping, .context = rig->clients[transport]};
    out->ran_on = UNIQD_ON_CPU;
    TRY(transport_time(transport, 0, rig->settings->repetitions, &out->floor_us, err));
    return time_median(&ping, rig->settings->repetitions, &out->ours_us, err);
}

static uniqd_status measure_job(struct rig *rig, const struct row *row, struct finding *out,
                                uniqd_error *err) {
    struct trial trial;
    TRY(trial_begin(rig, row, out, &trial, err));
    TRY(row->route->caller == FROM_C ? race_from_c(&trial, err) : race_from_python(&trial, err));
    return find_floor(&trial, err);
}

uniqd_status measure(struct rig *rig, const struct row *row, struct finding *out,
                     uniqd_error *err) {
    TRY(rig_check(rig, row, err));
    TRY(row->workload->call == CALL_PING ? measure_ping(rig, row->route->transport, out, err)
                                         : measure_job(rig, row, out, err));
    finding_judge(out, row->workload->novelty == NEW_SHAPE ? COMPILE_LIMIT_US
                                                           : finding_usual_target_us(out));
    return UNIQD_OK;
}
