/* uniqd.hpp against Thrust itself, on device_vectors, as steps. */
#include <inttypes.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/scenario.h"
#include "tests/bench/step.h"
#include "tests/bench/thrust_calls.h"

#define AS_ROW(tag, name, reads, writes) {name, reads, writes},
static const struct {
    const char *name;
    unsigned reads, writes;
} calls[] = {THRUST_CALLS(AS_ROW)};

static const struct {
    const char *name;
    uint64_t length; /* 0: that of large arrays, which is also the greatest */
} sizes[] = {{"1000", 1000}, {"100000", 100000}, {"10000000", 10000000}, {"large", 0}};

static void name_row(size_t row, char *out, size_t size) {
    snprintf(out, size, "%s/%s", calls[row / COUNT_OF(sizes)].name,
             sizes[row % COUNT_OF(sizes)].name);
}

static uint64_t greatest_length(const struct scenario_env *env) {
    return env->settings->large_bytes / sizeof(int32_t);
}

static uniqd_status prepare(struct scenario_env *env, uniqd_error *err) {
    struct peer_gpu gpu;
    if (!peers_have_cuda) return error_set(err, CANNOT_RUN_HERE, "this build has no CUDA");
    TRY(thrust_connect(NO_DAEMON, err));
    return peer_gpu_open(env->gpu_report->gpu, env->settings->large_bytes, &gpu, err);
}

static uniqd_status time_row(const struct scenario_env *env, struct thrust_step ours,
                             struct row_result *out, uniqd_error *err) {
    struct thrust_step theirs = {ours.call, ours.length, .is_ours = false};
    bool agree;
    TRY(thrust_steps_agree(&ours, &theirs, &agree, err));
    const uint64_t kept = theirs.answer;
    const unsigned reads = calls[ours.call].reads, writes = calls[ours.call].writes;
    TRY(env_find_floor(env, UNIQD_ON_GPU, (reads * ours.length + writes * kept) * sizeof(int32_t),
                       out, err));
    out->writes = writes;
    TRY(measure_step_pair((struct step_call){thrust_step_run, &ours},
                          (struct step_call){thrust_step_run, &theirs}, "Thrust",
                          env->settings->repetitions, out, err));
    if (uniqd_stream_fallback_reason())
        return error_set(err, UNIQD_E_UNAVAILABLE, "%s", uniqd_stream_fallback_reason());
    out->ran_on = UNIQD_ON_STREAM;
    if (!agree || ours.answer != theirs.answer)
        error_format(&out->wrong,
                     "the answer %" PRIu64 " or the output is not Thrust's (%" PRIu64 ")",
                     ours.answer, theirs.answer);
    row_result_set_target(out, row_result_default_target_us(out));
    return UNIQD_OK;
}

static uniqd_status run(struct scenario_env *env, size_t row, struct row_result *out,
                        uniqd_error *err) {
    const uint64_t wanted = sizes[row % COUNT_OF(sizes)].length;
    const struct thrust_step ours = {row / COUNT_OF(sizes),
                                     MIN(wanted ? wanted : UINT64_MAX, greatest_length(env)),
                                     .is_ours = true};
    uniqd_status status = thrust_make_vectors(ours.length, env->settings->seed, err);
    if (status == UNIQD_OK) status = time_row(env, ours, out, err);
    thrust_make_vectors(0, 0, NULL);
    return status;
}

const struct scenario thrust_scenario = {
    .name = "thrust",
    .row_count = COUNT_OF(calls) * COUNT_OF(sizes),
    .name_row = name_row,
    .needs_gpu = true,
    .prepare = prepare,
    .run = run,
};
