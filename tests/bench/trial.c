#include "tests/bench/trial.h"

#include <inttypes.h>
#include <math.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/layout.h"
#include "tests/bench/parallel.h"
#include "tests/support/random.h"

enum { LEAST_DIVISOR = 3, GREATEST_DIVISOR = VALUE_COUNT / 2, WIPE_SHIFT = 256 };

uniqd_job job_in(const struct row *row, uniqd_array arena) {
    uniqd_job job = row_question(row).job;
    FOR_EACH_ROLE_IN (role, job_roles(&job)) {
        uniqd_array *array = job_field(&job, role);
        array->data = arena.data;
        array->handle = arena.handle;
        array->stream = arena.stream;
    }
    return job;
}

static bool is_part(const uniqd_job *job, enum role role, enum part part) {
    return job_array(job, role) && role_is_written(role) == (part == OUTPUTS);
}

uniqd_status trial_begin(struct rig *rig, const struct row *row, struct finding *out,
                         struct trial *trial, uniqd_error *err) {
    const struct row tile = row_tile(row);
    const uint64_t seed = row_seed(row, rig->settings->seed);
    *trial = (struct trial){rig, row, out, .question = row_question(&tile)};
    TRY(rig_peers(rig, row, &trial->side, err));
    trial->question.job = job_in(&tile, rig->source);
    trial->question.divisor =
        (int)rng_between(&(struct rng){seed}, LEAST_DIVISOR, GREATEST_DIVISOR);
    FOR_EACH_ROLE (role) out->writes |= is_part(&trial->question.job, role, OUTPUTS);
    row_make_data(&tile, &trial->question.job, seed);
    return UNIQD_OK;
}

uniqd_status trial_move(const struct trial *trial, enum part part, const uniqd_job *from,
                        const uniqd_job *to, uniqd_error *err) {
    const uint64_t answer = trial->answer.number;
    FOR_EACH_ROLE (role)
        if (is_part(from, role, part))
            TRY(rig_fill(trial->rig, bytes_in_use(from, role, answer),
                         bytes_in_use(to, role, answer), err));
    return UNIQD_OK;
}

static uniqd_array whole_room(const uniqd_job *job, enum role role) {
    return bytes_in_use(job, role, job_array(job, role)->length);
}

/* With the input from a little way in, since from its start it is the answer to some jobs. */
uniqd_status trial_wipe(const struct trial *trial, const uniqd_job *job, uniqd_error *err) {
    uniqd_array input = bytes_in_use(job, ROLE_INPUT, 0);
    if (!trial_is_in_place(trial) && input.length > WIPE_SHIFT)
        input = uniqd_subarray(input, WIPE_SHIFT, input.length);
    FOR_EACH_ROLE (role)
        if (is_part(job, role, OUTPUTS))
            TRY(rig_fill(trial->rig, input, whole_room(job, role), err));
    return UNIQD_OK;
}

/* Peers may compute errors in f32. */
static bool same_errors(const struct errors *a, const struct errors *b) {
    const double rounding = 1e-6;
    return a->first == b->first && a->max_abs_index == b->max_abs_index &&
           a->max_rel_index == b->max_rel_index &&
           fabs(a->max_abs - b->max_abs) <= rounding * b->max_abs &&
           fabs(a->max_rel - b->max_rel) <= rounding * b->max_rel;
}

void trial_check_answer(struct trial *trial, const char *who, const struct answer *answer) {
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

/* What the host cannot read comes through the source's room for that output, a tile at a time. */
static uniqd_status digest_of(const struct trial *trial, const uniqd_job *job, enum role role,
                              uint64_t *out, uniqd_error *err) {
    const uniqd_array window = whole_room(&trial->question.job, role);
    const uniqd_array output = bytes_in_use(job, role, trial->answer.number);
    *out = 0;
    for (uint64_t start = 0; start < output.length; start += window.length) {
        const uniqd_array piece = uniqd_subarray(output, start, window.length);
        const bool is_remote = !piece.data || piece.stream;
        if (is_remote)
            TRY(rig_fill(trial->rig, piece, uniqd_subarray(window, 0, piece.length), err));
        *out = parallel_digest(address_of(is_remote ? window : piece), piece.length, *out);
    }
    return UNIQD_OK;
}

uniqd_status trial_check_outputs(struct trial *trial, const char *who, const uniqd_job *job,
                                 uniqd_error *err) {
    uint64_t digests[ROLE_COUNT] = {0};
    FOR_EACH_ROLE (role)
        if (is_part(job, role, OUTPUTS)) TRY(digest_of(trial, job, role, &digests[role], err));
    if (!trial->outputs_referee) {
        trial->outputs_referee = who;
        memcpy(trial->digests, digests, sizeof digests);
    }
    FOR_EACH_ROLE (role)
        if (digests[role] != trial->digests[role] && !trial->out->wrong.message[0])
            error_format(&trial->out->wrong, "%s and %s disagree on %s", who,
                         trial->outputs_referee, role_name(role));
    return UNIQD_OK;
}
