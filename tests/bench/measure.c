#include "tests/bench/measure.h"

#include <inttypes.h>

#include "proto/base.h"
#include "proto/error.h"
#include "proto/job.h"
#include "tests/bench/layout.h"
#include "tests/bench/parallel.h"
#include "tests/bench/timing.h"
#include "tests/bench/transport.h"
#include "tests/support/random.h"

enum { COMPILE_LIMIT_US = 300000, LEAST_DIVISOR = 3, GREATEST_DIVISOR = VALUE_COUNT / 2 };

/* One row while it is measured. The four jobs are the same job in different memory. */
struct trial {
    struct rig *rig;
    const struct row *row;
    struct measurement *out;
    uniqd_job source, ours, expected;
    struct question theirs;
    char expression[EXPRESSION_BYTES];
    const struct peer_side *side;
    const struct peer *peer; /* the one being timed */
    double torch_us;
    const char *referee; /* the first to answer, which everyone must agree with */
    struct answer answer;
};

static uniqd_job job_in(const struct row *row, uniqd_array arena) {
    uniqd_job job = row_question(row).job;
    FOR_EACH_ROLE (role) {
        if (!job_array(&job, role)) continue;
        job_slot(&job, role)->data = arena.data;
        job_slot(&job, role)->handle = arena.handle;
    }
    return job;
}

/* Such a job works on the copy of its input that each reset leaves in its output. */
static bool is_in_place(const struct trial *trial) {
    return trial->theirs.call == CALL_UNIQUE_IN_PLACE;
}

/* Whether the data has to cross to the GPU within the job's time. */
static bool is_staged(const struct route *route) {
    return route->on == UNIQD_ON_GPU && route->memory != IN_RESIDENT;
}

static uniqd_status time_steps(struct trial *trial, struct experiment experiment, double *us,
                               uniqd_error *err) {
    experiment.context = trial;
    experiment.reset_every_step = is_in_place(trial) || trial->row->workload->novelty;
    return time_median(&experiment, trial->rig->settings.repetitions, us, err);
}

/* Moving arrays */

/* Whose memory, besides the host's, a copy may touch. */
enum mover { BY_PEER, BY_UNIQD };

static uniqd_status move(const struct trial *trial, enum mover mover, uniqd_array from,
                         uniqd_array to, uniqd_error *err) {
    if (!from.data || !to.data) return uniqd_copy(trial->rig->clients[OVER_UNIX], from, to, err);
    if (address_of(from) == address_of(to)) return UNIQD_OK;
    const struct peer_device *device = mover == BY_PEER ? trial->side->device : &host_device;
    return device->copy(address_of(to), address_of(from), from.length, err);
}

enum part { INPUTS, OUTPUTS };

static bool is_part(const uniqd_job *job, enum role role, enum part part) {
    return job_array(job, role) && role_is_written(role) == (part == OUTPUTS);
}

static uniqd_status move_part(const struct trial *trial, enum mover mover, enum part part,
                              const uniqd_job *from, const uniqd_job *to, uniqd_error *err) {
    const uint64_t answer = trial->answer.number;
    FOR_EACH_ROLE (role)
        if (is_part(from, role, part))
            TRY(move(trial, mover, bytes_in_use(from, role, answer), bytes_in_use(to, role, answer),
                     err));
    return UNIQD_OK;
}

/* Covers the outputs with copies of the input, so that the output that is checked is a timed one.
 */
static uniqd_status wipe_outputs(const struct trial *trial, enum mover mover, const uniqd_job *job,
                                 uniqd_error *err) {
    const uniqd_array input = bytes_in_use(job, ROLE_INPUT, 0);
    FOR_EACH_ROLE (role) {
        if (!is_part(job, role, OUTPUTS)) continue;
        const uniqd_array room = bytes_in_use(job, role, job_array(job, role)->length);
        for (uint64_t start = 0; start < room.length; start += input.length) {
            const uniqd_array piece = uniqd_subarray(room, start, input.length);
            TRY(move(trial, mover, uniqd_subarray(input, 0, piece.length), piece, err));
        }
    }
    return UNIQD_OK;
}

/* Checking */

static bool same_errors(const struct errors *a, const struct errors *b) {
    return a->first == b->first && a->max_abs == b->max_abs && a->max_rel == b->max_rel &&
           a->max_abs_index == b->max_abs_index && a->max_rel_index == b->max_rel_index;
}

static void check_answer(struct trial *trial, const char *who, const struct answer *answer) {
    if (!trial->referee) {
        trial->referee = who;
        trial->answer = *answer;
    }
    if (trial->out->wrong.message[0]) return;
    if (answer->number != trial->answer.number)
        error_format(&trial->out->wrong, "%s answered %" PRIu64 ", but %s answered %" PRIu64, who,
                     answer->number, trial->referee, trial->answer.number);
    else if (!same_errors(&answer->errors, &trial->answer.errors))
        error_format(&trial->out->wrong,
                     "%s and %s disagree on the first or the largest difference", who,
                     trial->referee);
}

/* Keeps the referee's outputs, and holds everyone else's against them. */
static uniqd_status check_outputs(const struct trial *trial, const char *who, enum mover mover,
                                  const uniqd_job *job, uniqd_error *err) {
    if (who == trial->referee) return move_part(trial, mover, OUTPUTS, job, &trial->expected, err);
    TRY(move_part(trial, mover, OUTPUTS, job, &trial->source, err));
    FOR_EACH_ROLE (role) {
        if (!is_part(job, role, OUTPUTS) || trial->out->wrong.message[0]) continue;
        const uniqd_array got = bytes_in_use(&trial->source, role, trial->answer.number);
        if (!parallel_equal(address_of(got), address_of(*job_array(&trial->expected, role)),
                            got.length))
            error_format(&trial->out->wrong, "%s and %s disagree on %s", who, trial->referee,
                         role_name(role));
    }
    return UNIQD_OK;
}

/* The peers' side */

static void note_peer(struct measurement *out, struct peer_time peer) {
    out->peers[out->peer_count++] = peer;
    if (peer.us > 0 && (!out->fastest.name || peer.us < out->fastest.us)) out->fastest = peer;
}

static const char torch_name[] = "torch";

static uniqd_status step_torch(void *context, uniqd_error *err) {
    struct trial *trial = context;
    struct answer answer = {0};
    TRY(torch_run(&trial->rig->torch, &answer, &trial->torch_us, err));
    check_answer(trial, torch_name, &answer);
    return UNIQD_OK;
}

/* It has to be the referee, since it leaves its outputs where the expected ones go. */
static uniqd_status time_torch(struct trial *trial, uniqd_error *err) {
    struct rig *rig = trial->rig;
    const struct experiment experiment = {step_torch, .own_us = &trial->torch_us};
    double us = 0;
    if (torch_start(&rig->torch, rig->peer_gpu.torch_device, rig->expected_fd)) {
        TRY(move_part(trial, BY_UNIQD, INPUTS, &trial->source, &trial->expected, err));
        TRY(torch_load(&rig->torch, &trial->theirs, err));
        TRY(time_steps(trial, experiment, &us, err));
        TRY(torch_store(&rig->torch, err));
    }
    note_peer(trial->out, (struct peer_time){torch_name, us});
    return UNIQD_OK;
}

static uniqd_status reset_peer(void *context, uniqd_error *err) {
    const struct trial *trial = context;
    return wipe_outputs(trial, BY_PEER, &trial->theirs.job, err);
}

static uniqd_status step_peer(void *context, uniqd_error *err) {
    struct trial *trial = context;
    if (is_staged(trial->row->route))
        TRY(move_part(trial, BY_PEER, INPUTS, &trial->ours, &trial->theirs.job, err));
    struct answer answer = {0};
    TRY(trial->peer->run(&trial->theirs, &answer, err));
    check_answer(trial, trial->peer->name, &answer);
    return UNIQD_OK;
}

static uniqd_status time_peers(struct trial *trial, uniqd_error *err) {
    if (trial->ours.on == UNIQD_ON_GPU && torch_has_call(trial->theirs.call))
        TRY(time_torch(trial, err));
    TRY(move_part(trial, BY_PEER, INPUTS, &trial->source, &trial->theirs.job, err));
    for (trial->peer = trial->side->device->peers; trial->peer->name; trial->peer++) {
        double us;
        const uniqd_status status =
            time_steps(trial, (struct experiment){step_peer, .reset = reset_peer}, &us, err);
        if (status == UNIQD_E_UNAVAILABLE) continue;
        TRY(status);
        TRY(check_outputs(trial, trial->peer->name, BY_PEER, &trial->theirs.job, err));
        note_peer(trial->out, (struct peer_time){trial->peer->name, us});
    }
    return trial->out->peer_count ? UNIQD_OK
                                  : error_set(err, UNIQD_E_INVALID, "no peer has such a call");
}

/* Our side */

static const char our_name[] = "uniqd";

static uniqd_status reset_ours(void *context, uniqd_error *err) {
    const struct trial *trial = context;
    return wipe_outputs(trial, BY_UNIQD, &trial->ours, err);
}

static struct answer answer_of(const uniqd_job *job, const uniqd_result *result) {
    switch (job->operation) {
    case UNIQD_OP_EQUAL: return (struct answer){.number = result->equal};
    case UNIQD_OP_FIND:
    case UNIQD_OP_MISMATCH:
    case UNIQD_OP_ADJACENT_FIND: return (struct answer){.number = result->index};
    case UNIQD_OP_DIFF:
        return (struct answer){result->count,
                               {result->index, result->max_abs_index, result->max_rel_index,
                                (float)result->max_abs, (float)result->max_rel}};
    default: return (struct answer){.number = result->count};
    }
}

static uniqd_status renew_expression(void *context, uniqd_error *err) {
    struct trial *trial = context;
    expression_write(trial->theirs.divisor, trial->row->workload->novelty, trial->expression);
    return UNIQD_OK;
}

static uniqd_status step_ours(void *context, uniqd_error *err) {
    struct trial *trial = context;
    uniqd_job job = trial->ours;
    if (is_in_place(trial)) job.input = job.output;
    uniqd_result result;
    TRY(uniqd_run(trial->rig->clients[trial->row->route->transport], &job, &result, err));
    trial->out->ran_on = result.ran_on;
    const struct answer answer = answer_of(&job, &result);
    check_answer(trial, our_name, &answer);
    return UNIQD_OK;
}

static uniqd_status time_ours(struct trial *trial, uniqd_error *err) {
    struct experiment experiment = {step_ours, .reset = reset_ours};
    if (trial->ours.predicate.text) experiment.reset = renew_expression;
    TRY(time_steps(trial, experiment, &trial->out->ours_us, err));
    return check_outputs(trial, our_name, BY_UNIQD, &trial->ours, err);
}

/* Both */

static uniqd_status find_floor(const struct trial *trial, uniqd_error *err) {
    const struct route *route = trial->row->route;
    const uint64_t bytes = row_traffic(trial->row, trial->answer.number);
    double transport_us = 0;
    if (route->transport != OVER_UNIX)
        TRY(transport_time(route->transport, route->memory == IN_HOST ? bytes : 0,
                           trial->rig->settings.repetitions, &transport_us, err));
    const double speed =
        is_staged(route) ? trial->side->upload_bytes_per_us : trial->side->copy_bytes_per_us;
    trial->out->floor_us = (double)bytes / speed + transport_us;
    return UNIQD_OK;
}

static uniqd_status set_up(struct trial *trial, uniqd_error *err) {
    const struct row *row = trial->row;
    const uniqd_place place = rig_place(trial->rig, row->route);
    uniqd_array arena;
    TRY(rig_arena(trial->rig, row->route, &arena, err));
    TRY(rig_peers(trial->rig, place, &trial->side, err));
    trial->source = job_in(row, *rig_source(trial->rig));
    trial->expected = job_in(row, (uniqd_array){.data = trial->rig->expected});
    trial->theirs = row_question(row);
    trial->theirs.job = job_in(row, (uniqd_array){.data = trial->side->arena});
    trial->ours = job_in(row, arena);
    trial->ours.on = place;
    FOR_EACH_ROLE (role) trial->out->writes |= is_part(&trial->ours, role, OUTPUTS);
    if (row->workload->novelty == NEW_SHAPE) trial->out->limit_us = COMPILE_LIMIT_US;

    const uint64_t seed = row_seed(row, trial->rig->settings.seed);
    if (trial->theirs.call == CALL_COUNT_MULTIPLES) {
        trial->theirs.divisor =
            (int)rng_between(&(struct rng){seed}, LEAST_DIVISOR, GREATEST_DIVISOR);
        trial->ours.predicate.text = trial->expression;
    }
    row_make_data(row, &trial->source, seed);
    return move_part(trial, BY_UNIQD, INPUTS, &trial->source, &trial->ours, err);
}

static uniqd_status step_ping(void *client, uniqd_error *err) { return uniqd_ping(client, err); }

static uniqd_status measure_ping(const struct rig *rig, enum transport transport,
                                 struct measurement *out, uniqd_error *err) {
    const struct experiment ping = {.step = step_ping, .context = rig->clients[transport]};
    out->ran_on = UNIQD_ON_CPU;
    TRY(transport_time(transport, 0, rig->settings.repetitions, &out->floor_us, err));
    return time_median(&ping, rig->settings.repetitions, &out->ours_us, err);
}

uniqd_status measure(struct rig *rig, const struct row *row, struct measurement *out,
                     uniqd_error *err) {
    *out = (struct measurement){0};
    if (row->workload->call == CALL_PING) return measure_ping(rig, row->route->transport, out, err);
    struct trial trial = {.rig = rig, .row = row, .out = out};
    TRY(set_up(&trial, err));
    TRY(time_peers(&trial, err));
    TRY(time_ours(&trial, err));
    return find_floor(&trial, err);
}

double measurement_target_us(const struct measurement *measurement) {
    if (measurement->limit_us > 0) return measurement->limit_us;
    return MAX(measurement->fastest.us / 2,
               measurement->floor_us * (measurement->writes ? 1.2 : 1.1));
}
