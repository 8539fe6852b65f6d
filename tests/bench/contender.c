#include "tests/bench/contender.h"

#include <inttypes.h>

#include "proto/model/job.h"
#include "proto/util/error.h"
#include "tests/bench/layout.h"
#include "tests/bench/measure.h"

uniqd_job count_of_value(uniqd_array input, int value) {
    return UNIQD_JOB(.operation = UNIQD_OP_COUNT, .input = input,
                     .predicate = uniqd_compare(UNIQD_EQ, uniqd_int(value)));
}

uniqd_status contender_new(const struct lab *lab, enum call call, uniqd_job job,
                           struct contender *out, uniqd_error *err) {
    uniqd_result result;
    TRY(lab_run(lab, job, UNIQD_ON_CALLER, &result, err));
    *out =
        (struct contender){{.call = call, .job = job}, .expected = answer_of(&job, &result).number};
    return UNIQD_OK;
}

uniqd_status contender_join_daemon(struct contender *contender, const struct lab *lab,
                                   uniqd_error *err) {
    const uniqd_options options = {
        .size = sizeof options, .address = lab->daemon.addresses[OVER_UNIX], .on = UNIQD_ON_GPU};
    TRY(uniqd_connect(&options, &contender->client, err));
    FOR_EACH_ROLE_IN (role, job_roles(&contender->question.job)) {
        uniqd_array *array = job_field(&contender->question.job, role);
        if (array->data) TRY(uniqd_upload(contender->client, *array, UNIQD_ON_GPU, array, err));
    }
    return UNIQD_OK;
}

uniqd_status contender_join_cub(struct contender *contender, const struct lab *lab,
                                uniqd_error *err) {
    struct peer_gpu gpu;
    TRY(peer_gpu_open(lab->card->gpu, 0, &gpu, err));
    contender->peer = &gpu.device->peers[0];
    FOR_EACH_ROLE_IN (role, job_roles(&contender->question.job)) {
        uniqd_array *array = job_field(&contender->question.job, role);
        const void *on_host = array->data;
        TRY(gpu.device->allocate(array_bytes(array), &array->data, err));
        TRY(gpu.device->copy(array->data, on_host, array_bytes(array), err));
    }
    return UNIQD_OK;
}

void note_cub(struct finding *out, const char *name, double us) {
    finding_add_peer(out, name, cub_version(), 0, us);
}

uniqd_status contender_describe(const struct contender *contender, const struct lab *lab,
                                struct finding *out, uniqd_error *err) {
    const uniqd_job *job = &contender->question.job;
    uint64_t bytes = 0;
    FOR_EACH_ROLE_IN (role, job_roles(job))
        bytes += bytes_in_use(job, role, contender->expected).length;
    out->writes = job->output.type;
    out->ran_on = UNIQD_ON_GPU; /* which the clients insist on */
    return lab_find_floor(lab, UNIQD_ON_GPU, bytes, out, err);
}

uniqd_status contender_check(const struct contender *contender, uint64_t answer, uniqd_error *err) {
    if (answer == contender->expected) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "%s gave the wrong answer %" PRIu64 ", not %" PRIu64,
                     contender->peer ? contender->peer->name : "uniqd", answer,
                     contender->expected);
}

uniqd_status contender_ask(void *context, uniqd_error *err) {
    const struct contender *contender = context;
    if (contender->peer) {
        struct answer answer;
        TRY(contender->peer->run(&contender->question, &answer, err));
        return contender_check(contender, answer.number, err);
    }
    uniqd_result result;
    TRY(uniqd_run(contender->client, &contender->question.job, &result, err));
    return contender_check(contender, answer_of(&contender->question.job, &result).number, err);
}
