#include "tests/bench/measure.h"

#include <inttypes.h>

#include "proto/base.h"
#include "proto/error.h"
#include "proto/job.h"
#include "proto/names.h"
#include "tests/bench/parallel.h"
#include "tests/bench/timing.h"
#include "tests/bench/transport.h"

/* One row while it is measured. The three jobs are the same job in different memory. */
struct trial {
    struct rig *rig;
    const struct row *row;
    struct measurement *out;
    uniqd_job source, ours, theirs;
    const struct peer_side *side;
    const struct peer *peer; /* the one being timed */
    const char *referee;     /* the first peer to answer, which everyone must agree with */
    uint64_t expected;
};

static char *address_of(const uniqd_array *array) { return (char *)array->data + array->offset; }

static uniqd_job job_in(const struct row *row, uniqd_array arena) {
    uniqd_job job = row_job(row);
    FOR_EACH_ROLE (role) {
        if (!job_array(&job, role)) continue;
        job_slot(&job, role)->data = arena.data;
        job_slot(&job, role)->handle = arena.handle;
    }
    return job;
}

/* An in-place job works on the copy of its input that each reset leaves in its output. */
static uniqd_job job_to_run(const struct trial *trial, uniqd_job job) {
    if (trial->row->workload->in_place) job.input = job.output;
    return job;
}

/* Whether the data has to cross to the GPU within the job's time. */
static bool is_staged(const struct route *route) {
    return route->on == UNIQD_ON_GPU && route->memory != IN_RESIDENT;
}

static void check_answer(struct trial *trial, const char *who, uint64_t answer) {
    if (!trial->referee) {
        trial->referee = who;
        trial->expected = answer;
    }
    if (answer != trial->expected)
        error_format(&trial->out->wrong, "%s answered %" PRIu64 ", but %s answered %" PRIu64, who,
                     answer, trial->referee, trial->expected);
}

static uniqd_status time_steps(struct trial *trial, struct experiment experiment, double *us,
                               uniqd_error *err) {
    experiment.context = trial;
    experiment.reset_every_step = trial->row->workload->in_place;
    if (!trial->out->writes) experiment.reset = NULL;
    return time_median(&experiment, trial->rig->settings.repetitions, us, err);
}

/* The peers' side */

static uniqd_status load_peer(const struct trial *trial, const uniqd_job *from, uniqd_error *err) {
    FOR_EACH_ROLE (role) {
        const uniqd_array *array = job_array(from, role);
        if (!array || role_is_written(role)) continue;
        TRY(trial->side->device->copy(address_of(job_array(&trial->theirs, role)),
                                      address_of(array), array_bytes(array), err));
    }
    return UNIQD_OK;
}

static uniqd_status reset_peer(void *context, uniqd_error *err) {
    const struct trial *trial = context;
    const uniqd_job *job = &trial->theirs;
    return trial->side->device->copy(address_of(&job->output), address_of(&job->input),
                                     array_bytes(&job->input), err);
}

static uniqd_status step_peer(void *context, uniqd_error *err) {
    struct trial *trial = context;
    if (is_staged(trial->row->route)) TRY(load_peer(trial, &trial->ours, err));
    const uniqd_job job = job_to_run(trial, trial->theirs);
    uint64_t answer;
    TRY(trial->peer->run(&job, &answer, err));
    check_answer(trial, trial->peer->name, answer);
    return UNIQD_OK;
}

static uint64_t output_bytes(const struct trial *trial) {
    return MIN(trial->expected, trial->source.output.length) * type_size(trial->row->type);
}

static uniqd_status time_peers(struct trial *trial, uniqd_error *err) {
    struct measurement *out = trial->out;
    TRY(load_peer(trial, &trial->source, err));
    for (trial->peer = trial->side->device->peers; trial->peer->name; trial->peer++) {
        double us;
        const uniqd_status status =
            time_steps(trial, (struct experiment){step_peer, .reset = reset_peer}, &us, err);
        if (status == UNIQD_E_UNAVAILABLE) continue;
        TRY(status);
        if (!out->peer && out->writes)
            TRY(trial->side->device->copy(trial->rig->expected, address_of(&trial->theirs.output),
                                          output_bytes(trial), err));
        if (out->peer && us >= out->peer_us) continue;
        out->peer = trial->peer->name;
        out->peer_us = us;
    }
    return out->peer ? UNIQD_OK : error_set(err, UNIQD_E_INVALID, "no peer has such a call");
}

/* Our side */

static uniqd_status copy_array(const struct trial *trial, const uniqd_array *from,
                               const uniqd_array *to, uniqd_error *err) {
    if (from->data && to->data) {
        if (address_of(from) != address_of(to))
            parallel_copy(address_of(to), address_of(from), array_bytes(from));
        return UNIQD_OK;
    }
    return uniqd_copy(trial->rig->clients[OVER_UNIX], *from, *to, err);
}

static uniqd_status load_ours(const struct trial *trial, uniqd_error *err) {
    FOR_EACH_ROLE (role) {
        const uniqd_array *array = job_array(&trial->source, role);
        if (array && !role_is_written(role))
            TRY(copy_array(trial, array, job_array(&trial->ours, role), err));
    }
    return UNIQD_OK;
}

/* Also wipes out what the warm-ups wrote, so that the output that is checked is a timed one. */
static uniqd_status reset_ours(void *context, uniqd_error *err) {
    const struct trial *trial = context;
    return copy_array(trial, &trial->ours.input, &trial->ours.output, err);
}

static uint64_t answer_of(const uniqd_job *job, const uniqd_result *result) {
    switch (job->operation) {
    case UNIQD_OP_EQUAL: return result->equal;
    case UNIQD_OP_FIND:
    case UNIQD_OP_MISMATCH:
    case UNIQD_OP_ADJACENT_FIND: return result->index;
    default: return result->count;
    }
}

static uniqd_status step_ours(void *context, uniqd_error *err) {
    struct trial *trial = context;
    const uniqd_job job = job_to_run(trial, trial->ours);
    uniqd_result result;
    TRY(uniqd_run(trial->rig->clients[trial->row->route->transport], &job, &result, err));
    trial->out->ran_on = result.ran_on;
    check_answer(trial, "uniqd", answer_of(&job, &result));
    return UNIQD_OK;
}

static uniqd_status check_output(const struct trial *trial, uniqd_error *err) {
    const uniqd_array written = uniqd_subarray(trial->ours.output, 0, trial->expected);
    TRY(copy_array(trial, &written, &trial->source.output, err));
    if (!parallel_equal(address_of(&trial->source.output), trial->rig->expected,
                        output_bytes(trial)))
        error_format(&trial->out->wrong, "the output differs from that of %s", trial->referee);
    return UNIQD_OK;
}

/* Both */

static uniqd_status find_floor(const struct trial *trial, uniqd_error *err) {
    const struct route *route = trial->row->route;
    const uint64_t bytes = row_traffic(trial->row, trial->expected);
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
    trial->theirs = job_in(row, (uniqd_array){.data = trial->side->arena});
    trial->ours = job_in(row, arena);
    trial->ours.on = place;
    trial->out->writes = trial->ours.output.type != UNIQD_NO_TYPE;
    row_make_data(row, &trial->source, trial->rig->settings.seed);
    return load_ours(trial, err);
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
    if (!row->workload->operation) return measure_ping(rig, row->route->transport, out, err);
    struct trial trial = {.rig = rig, .row = row, .out = out};
    TRY(set_up(&trial, err));
    TRY(time_peers(&trial, err));
    TRY(find_floor(&trial, err));
    TRY(time_steps(&trial, (struct experiment){step_ours, .reset = reset_ours}, &out->ours_us,
                   err));
    return out->writes ? check_output(&trial, err) : UNIQD_OK;
}

double measurement_target_us(const struct measurement *measurement) {
    return MAX(measurement->peer_us / 2, measurement->floor_us * (measurement->writes ? 1.2 : 1.1));
}
