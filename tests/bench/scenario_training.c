/* What the daemon costs a PyTorch training loop on the same GPU, and what the loop costs it. */
#include <unistd.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/flood.h"
#include "tests/bench/timing.h"

#define MAX_IDLE_SLOWDOWN 0.01

enum { ROUNDS = 4, BLOCK_US = 250000, BESIDE_US = 1000000 };
enum { IDLE, SMALL_JOBS, FLOODED };

static const char *const names[] = {
    [IDLE] = "idle", [SMALL_JOBS] = "small_jobs", [FLOODED] = "flood"};

static void name_row(size_t row, char *out, size_t size) { snprintf(out, size, "%s", names[row]); }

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
    const uniqd_status status =
        time_block(env, &env->baseline, err); /* brings the GPU's clock up */
    TRY(status == UNIQD_E_UNAVAILABLE ? CANNOT_RUN_HERE : status);
    return time_block(env, &env->baseline, err);
}

/* Each round has a block with no daemon, then one beside a daemon that has just served jobs. */
static uniqd_status run_idle(struct scenario_env *env, struct row_result *out, uniqd_error *err) {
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

static uniqd_status time_beside_small_jobs(struct scenario_env *env, struct row_result *out,
                                           uniqd_error *err) {
    double step_us;
    TRY(begin_training(env, err));
    const uniqd_status status =
        time_small_jobs(env, UNIQD_ON_GPU, BESIDE_US, out, &(double){0}, err);
    TRY(python_end_training(env->python, &step_us, err));
    row_result_add_figure(out, "idle_step_us", env->baseline);
    row_result_add_figure(out, "step_us", step_us);
    row_result_add_figure(out, "slower_%", 100 * (step_us / env->baseline - 1));
    return status;
}

static uniqd_status run(struct scenario_env *env, size_t row, struct row_result *out,
                        uniqd_error *err) {
    if (row == IDLE) return run_idle(env, out, err);
    if (!env->client) return error_set(err, UNIQD_E_LOST, "an earlier row left no daemon");
    if (row == SMALL_JOBS) return time_beside_small_jobs(env, out, err);
    struct flood flood;
    uniqd_status status = flood_start(&flood, env, flood_gpu, FLOOD_COUNT, err);
    if (status == UNIQD_OK) status = time_beside_small_jobs(env, out, err);
    if (status == UNIQD_OK) status = flood_check(&flood, out, err);
    flood_stop(&flood, env);
    return status;
}

const struct scenario training_scenario = {
    .name = "training",
    .row_count = COUNT_OF(names),
    .name_row = name_row,
    .needs_gpu = true,
    .python = PYTORCH,
    .prepare = prepare,
    .run = run,
};
