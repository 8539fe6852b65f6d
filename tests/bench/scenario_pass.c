/* Sixteen processes that each count a value of their own in one array, against as many CUB passes.
 */
#include <math.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/checked_job.h"
#include "tests/bench/processes.h"
#include "tests/bench/timing.h"

enum { PROCESSES = 16, WARM_UPS = 5, ROUNDS = 25, SPEED_UP = 5 };

struct shared_scan_state {
    const struct scenario_env *env;
    struct checked_job jobs[PROCESSES];
};

static void name_row(size_t row, char *out, size_t size) { snprintf(out, size, "count/i32/16"); }

static uniqd_status run_all(void *jobs, uniqd_error *err) {
    for (int i = 0; i < PROCESSES; i++) TRY(checked_job_run((struct checked_job *)jobs + i, err));
    return UNIQD_OK;
}

static uniqd_status time_cub(struct process_slot *slot, const void *context, uniqd_error *err) {
    struct shared_scan_state state = *(const struct shared_scan_state *)context;
    TRY(checked_job_use_cub(&state.jobs[0], state.env, err));
    for (int i = 1; i < PROCESSES; i++) {
        state.jobs[i].peer = state.jobs[0].peer;
        state.jobs[i].query.job.input = state.jobs[0].query.job.input;
    }
    const struct timing_spec spec = {.step = run_all, .context = state.jobs};
    return time_median(&spec, state.env->settings->repetitions, &slot->figures[0], err);
}

/* Leaves each round's start and end. */
static uniqd_status time_ours(struct process_slot *slot, const void *context, uniqd_error *err) {
    const struct shared_scan_state *state = context;
    struct checked_job checked = state->jobs[slot->number];
    TRY(checked_job_use_daemon(&checked, state->env, err));
    for (int round = -WARM_UPS; round < ROUNDS; round++) {
        process_barrier(slot);
        slot->figures[MAX(round, 0)] = (double)now_us();
        TRY(checked_job_run(&checked, err));
        slot->figures[ROUNDS + MAX(round, 0)] = (double)now_us();
    }
    return UNIQD_OK;
}

/* From the first call to the last answer. */
static double median_round_us(const struct process_slot *slots) {
    double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = INFINITY, end = 0;
        for (int i = 0; i < PROCESSES; i++) {
            start = fmin(start, slots[i].figures[round]);
            end = fmax(end, slots[i].figures[ROUNDS + round]);
        }
        times[round] = end - start;
    }
    return quantile(times, ROUNDS, 0.5);
}

/* Leaves the jobs with one resident array. */
static uniqd_status use_host_array(struct shared_scan_state *state, uniqd_array array,
                                   struct process_slot *cub, uniqd_error *err) {
    const struct scenario_env *env = state->env;
    data_fill(&array, (struct pattern){.run_length = 1}, env->settings->seed);
    for (int i = 0; i < PROCESSES; i++)
        TRY(checked_job_new(env, CALL_COUNT, count_of_value(array, 1 + i), &state->jobs[i], err));
    TRY(run_processes(1, time_cub, state, cub, err));
    TRY(uniqd_upload(env->client, array, UNIQD_ON_GPU, &array, err));
    for (int i = 0; i < PROCESSES; i++) state->jobs[i].query.job.input = array;
    return UNIQD_OK;
}

static uniqd_status run(struct scenario_env *env, size_t row, struct row_result *out,
                        uniqd_error *err) {
    const uint64_t bytes = env->settings->large_bytes;
    struct shared_scan_state state = {.env = env};
    struct process_slot cub, slots[PROCESSES];
    void *values;
    TRY(host_device.allocate(bytes, &values, err));
    const uniqd_status status =
        use_host_array(&state, uniqd_view(UNIQD_I32, values, bytes / sizeof(int32_t)), &cub, err);
    host_device.release(values, bytes);
    TRY(status);
    TRY(run_processes(PROCESSES, time_ours, &state, slots, err));
    out->ours_us = median_round_us(slots);
    add_cub_time(out, "CUB", cub.figures[0]);
    row_result_set_target(out, cub.figures[0] / SPEED_UP);
    return checked_job_describe(&state.jobs[0], env, out, err);
}

const struct scenario pass_scenario = {
    .name = "pass",
    .row_count = 1,
    .name_row = name_row,
    .needs_gpu = true,
    .run = run,
};
