/* Pinned shared arrays four times the GPU's cap, against a plain copy from pinned memory. */
#include <inttypes.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/floor.h"
#include "tests/bench/parallel.h"
#include "tests/bench/scenario.h"
#include "tests/bench/timing.h"

#define MIN_RATIO 0.9

enum { INPUT, SECOND, PARTS };

static const struct {
    const char *name;
    uniqd_operation operation;
    unsigned run_length;
} rows[] = {
    {"count", UNIQD_OP_COUNT, 1},
    {"equal", UNIQD_OP_EQUAL, 1},
    {"unique/runs64", UNIQD_OP_UNIQUE, 64},
    {"unique/runs2", UNIQD_OP_UNIQUE, 2},
};

static void name_row(size_t row, char *out, size_t size) {
    snprintf(out, size, "%s", rows[row].name);
}

static uint64_t gpu_cap(const struct settings *settings) { return settings->large_bytes / 4; }

static uint64_t part_bytes(const struct scenario_env *env) {
    return round_up(env->settings->large_bytes, sizeof(int32_t));
}

static uniqd_status prepare(struct scenario_env *env, uniqd_error *err) {
    struct peer_gpu gpu;
    TRY(peer_gpu_open(env->gpu_report->gpu, 0, &gpu, err));
    TRY(time_upload(env->settings, gpu.device, gpu_cap(env->settings), &env->baseline, err));
    return uniqd_alloc_shared(env->client, UNIQD_U8, PARTS * part_bytes(env), &env->shared, err);
}

struct stream_state {
    const struct scenario_env *env;
    uniqd_job job;
    uniqd_result expected;
    struct row_result *measured;
};

static uniqd_status run_step(void *context, uniqd_error *err) {
    const struct stream_state *state = context;
    const uniqd_result *want = &state->expected;
    uniqd_result got;
    TRY(env_run(state->env, state->job, UNIQD_ON_GPU, &got, err));
    state->measured->ran_on = got.ran_on;
    if (got.count != want->count || got.index != want->index || got.equal != want->equal)
        error_format(&state->measured->wrong,
                     "count %" PRIu64 " and index %" PRIu64 ", not %" PRIu64 " and %" PRIu64,
                     got.count, got.index, want->count, want->index);
    return UNIQD_OK;
}

static uniqd_job make_job(const struct scenario_env *env, size_t row) {
    const uniqd_array input = arena_part(env->shared, INPUT, part_bytes(env), UNIQD_I32);
    const uniqd_array second = arena_part(env->shared, SECOND, part_bytes(env), UNIQD_I32);
    uniqd_job job = uniqd_make_job(rows[row].operation, input);
    data_fill(&input, (struct pattern){.run_length = rows[row].run_length}, env->settings->seed);
    host_device.copy(second.data, input.data, part_bytes(env), NULL);
    if (job.operation == UNIQD_OP_COUNT) job.predicate = uniqd_compare(UNIQD_EQ, uniqd_int(7));
    if (job.operation == UNIQD_OP_UNIQUE) job.output = second;
    if (job.operation == UNIQD_OP_EQUAL) {
        data_set(&second, second.length - 1, ABSENT_VALUE);
        job.other = second;
    }
    return job;
}

/* expected_output is for the output of the same job in the caller. */
static uniqd_status time_row(const struct scenario_env *env, size_t row, void *expected_output,
                             struct row_result *out, uniqd_error *err) {
    struct stream_state state = {env, make_job(env, row), .measured = out};
    uniqd_job reference = state.job;
    if (reference.output.type) reference.output.data = expected_output;
    TRY(env_run(env, reference, UNIQD_ON_CALLER, &state.expected, err));
    const struct timing_spec spec = {.step = run_step, .context = &state};
    TRY(time_median(&spec, env->settings->repetitions, &out->ours_us, err));
    if (reference.output.type && !parallel_equal(state.job.output.data, expected_output,
                                                 state.expected.count * sizeof(int32_t)))
        error_format(&out->wrong, "the output differs from the CPU's");

    const double bytes = (double)(state.job.other.type ? 2 : 1) * (double)part_bytes(env);
    out->floor_us = bytes / env->baseline;
    out->writes = state.job.output.type;
    row_result_add_figure(out, "cap_MiB", (double)env->gpu_report->memory_limit / MIB);
    row_result_add_figure(out, "input_GB/s", bytes / out->ours_us / 1e3);
    row_result_set_target(out, out->floor_us / MIN_RATIO);
    return UNIQD_OK;
}

static uniqd_status run(struct scenario_env *env, size_t row, struct row_result *out,
                        uniqd_error *err) {
    void *expected_output;
    TRY(host_device.allocate(part_bytes(env), &expected_output, err));
    const uniqd_status status = time_row(env, row, expected_output, out, err);
    host_device.release(expected_output, part_bytes(env));
    return status;
}

const struct scenario stream_scenario = {
    .name = "stream",
    .row_count = COUNT_OF(rows),
    .name_row = name_row,
    .needs_gpu = true,
    .gpu_cap = gpu_cap,
    .prepare = prepare,
    .run = run,
};
