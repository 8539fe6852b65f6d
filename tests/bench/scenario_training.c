/* What an idle daemon costs a PyTorch training loop on the same GPU. */
#include <stdio.h>
#include <unistd.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/scenario.h"
#include "tests/bench/timing.h"

#define MAX_IDLE_SLOWDOWN 0.01

enum { ROUNDS = 4, BLOCK_US = 250000 };

static void name_row(size_t row, char *out, size_t size) { snprintf(out, size, "idle"); }

/* Asking the peers for the GPU's number would leave a context on it. */
static uniqd_status begin_training(const struct scenario_env *env, uniqd_error *err) {
    return python_begin_training(env->python, peers_have_cuda ? 0 : -1, err);
}

static uniqd_status time_block(struct scenario_env *env, double *step_us, uniqd_error *err) {
    TRY(begin_training(env, err));
    usleep(BLOCK_US);
    return python_end_training(env->python, step_us, err);
}

static uniqd_status prepare(struct scenario_env *env, uniqd_error *err) {
    const uniqd_status status = time_block(env, &(double){0}, err); /* brings the clock up */
    return status == UNIQD_E_UNAVAILABLE ? CANNOT_RUN_HERE : status;
}

/* Each round has a block with no daemon, then one beside a daemon that has just served jobs. */
static uniqd_status run(struct scenario_env *env, size_t row, struct row_result *out,
                        uniqd_error *err) {
    double none_us[ROUNDS], idle_us[ROUNDS], slowdowns[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        env_stop_daemon(env);
        TRY(time_block(env, &none_us[round], err));
        TRY(env_start_daemon(env, (struct daemon_limits){0}, err));
        TRY(time_small_jobs(env, UNIQD_ON_GPU, 1, &(struct row_result){0}, &(double){0}, err));
        TRY(time_block(env, &idle_us[round], err));
        slowdowns[round] = idle_us[round] / none_us[round] - 1;
    }
    const double slowdown = quantile(slowdowns, ROUNDS, 0.5);
    out->ours_us = quantile(idle_us, ROUNDS, 0.5); /* the loop's step, as we run nothing */
    out->ran_on = UNIQD_ON_GPU;
    row_result_add_figure(out, "no_daemon_step_us", quantile(none_us, ROUNDS, 0.5));
    row_result_add_figure(out, "slower_%", 100 * slowdown);
    row_result_add_figure(out, "least_%", 100 * quantile(slowdowns, ROUNDS, 0));
    row_result_add_figure(out, "most_%", 100 * quantile(slowdowns, ROUNDS, 1));
    out->verdict = slowdown < MAX_IDLE_SLOWDOWN ? TARGET_MET : TARGET_MISSED;
    return UNIQD_OK;
}

const struct scenario training_scenario = {
    .name = "training",
    .row_count = 1,
    .name_row = name_row,
    .needs_gpu = true,
    .python = PYTORCH,
    .prepare = prepare,
    .run = run,
};
