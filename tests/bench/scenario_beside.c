/* Jobs under auto beside a PyTorch training loop on the same GPU, time-sliced and under MPS. */
#include <stdlib.h>
#include <unistd.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/flood.h"
#include "tests/bench/mps.h"

enum { SETTLING_US = 500000, MEASURED_US = 1000000, MAX_P99_US = 100 };
enum load { ALONE, SMALL_JOBS, FLOODED, LOADS };

static const struct {
    const char *name;
    double max_slower; /* in percent */
} loads[] = {[ALONE] = {"alone", 0}, [SMALL_JOBS] = {"small_jobs", 2}, [FLOODED] = {"flood", 10}};

/* A mode's rows share a daemon and a training loop, so they are measured together. */
static struct mode {
    bool is_measured;
    uniqd_status status;
    uniqd_error error;
    struct row_result rows[LOADS];
} modes[2];

static void name_row(size_t row, char *out, size_t size) {
    snprintf(out, size, "%s/%s", row < LOADS ? "sliced" : "mps", loads[row % LOADS].name);
}

static uniqd_status begin_training(const struct scenario_env *env, uniqd_error *err) {
    const uniqd_status status = python_begin_training(env->python, peers_have_cuda ? 0 : -1, err);
    return status == UNIQD_E_UNAVAILABLE ? CANNOT_RUN_HERE : status;
}

static uniqd_status train_for(const struct scenario_env *env, unsigned us, double *step_us,
                              uniqd_error *err) {
    TRY(begin_training(env, err));
    usleep(us);
    return python_end_training(env->python, step_us, err);
}

static uniqd_status note_sharing(const struct scenario_env *env, struct row_result *out,
                                 uniqd_error *err) {
    uniqd_report report;
    TRY(uniqd_get_report(env->client, &report, err));
    row_result_add_figure(out, "seen_shared", first_gpu(&report)->is_shared);
    return UNIQD_OK;
}

/* It first lets the daemon notice the training. */
static uniqd_status time_beside(const struct scenario_env *env, enum load load,
                                struct row_result *out, uniqd_error *err) {
    double step_us, p99_us = 0;
    TRY(begin_training(env, err));
    uniqd_status status =
        time_small_jobs(env, UNIQD_ON_AUTO, SETTLING_US, &(struct row_result){0}, &p99_us, err);
    TRY(python_end_training(env->python, &step_us, err));
    TRY(status);
    TRY(begin_training(env, err));
    status = time_small_jobs(env, UNIQD_ON_AUTO, MEASURED_US, out, &p99_us, err);
    TRY(python_end_training(env->python, &step_us, err));
    TRY(status);
    const double slower = 100 * (step_us / env->baseline - 1);
    row_result_add_figure(out, "step_us", step_us);
    row_result_add_figure(out, "slower_%", slower);
    const bool is_met = slower < loads[load].max_slower && (load == FLOODED || p99_us < MAX_P99_US);
    out->verdict = is_met ? TARGET_MET : TARGET_MISSED;
    return note_sharing(env, out, err);
}

/* Time-sliced, the flood fills the card first, which is the harder case. Under MPS the daemon would
 * then not notice the training. */
static uniqd_status time_beside_flood(const struct scenario_env *env, bool trains_first,
                                      struct row_result *out, uniqd_error *err) {
    if (trains_first) TRY(begin_training(env, err));
    struct flood flood;
    uniqd_status status = flood_start(&flood, env, flood_gpu, FLOOD_COUNT, err);
    const uniqd_status ended =
        trains_first ? python_end_training(env->python, &(double){0}, err) : UNIQD_OK;
    if (status == UNIQD_OK) status = ended;
    if (status == UNIQD_OK && !trains_first) usleep(SETTLING_US);
    if (status == UNIQD_OK) {
        flood.stats->jobs_done = 0;
        status = time_beside(env, FLOODED, out, err);
    }
    if (status == UNIQD_OK) status = flood_check(&flood, out, err);
    flood_stop(&flood, env);
    return status;
}

static uniqd_status time_loads(struct scenario_env *env, bool is_under_mps,
                               struct row_result rows[LOADS], uniqd_error *err) {
    TRY(env_start_daemon(env, (struct daemon_limits){0}, err));
    if (!env->gpu_report) return error_set(err, CANNOT_RUN_HERE, "%s", env->report.no_gpu_reason);
    TRY(time_small_jobs(env, UNIQD_ON_AUTO, SETTLING_US, &rows[ALONE], &(double){0}, err));
    TRY(note_sharing(env, &rows[ALONE], err));
    TRY(train_for(env, SETTLING_US, &env->baseline, err)); /* brings the GPU's clock up */
    TRY(train_for(env, MEASURED_US, &env->baseline, err));
    row_result_add_figure(&rows[ALONE], "step_us", env->baseline);
    TRY(time_beside(env, SMALL_JOBS, &rows[SMALL_JOBS], err));
    return time_beside_flood(env, is_under_mps, &rows[FLOODED], err);
}

/* Only processes that start after mps_join() are its clients, so it takes a Python of its own. */
static uniqd_status time_loads_under(const struct mps *mps, struct scenario_env *env,
                                     struct row_result rows[LOADS], uniqd_error *err) {
    struct python python = {.wanted = PYTORCH};
    mps_join(mps);
    python_start(&python, env->settings);
    env->python = &python;
    uniqd_status status = time_loads(env, true, rows, err);
    if (status == UNIQD_OK) status = mps_check_used(mps, err);
    env_stop_daemon(env);
    python_stop(&python);
    env->python = NULL;
    unsetenv("CUDA_MPS_PIPE_DIRECTORY");
    unsetenv("CUDA_MPS_LOG_DIRECTORY");
    return status;
}

static uniqd_status measure(const struct scenario_env *outer, bool is_under_mps,
                            struct row_result rows[LOADS], uniqd_error *err) {
    struct settings settings = *outer->settings;
    settings.large_bytes /= 4; /* a flood of 2 GiB, which is made sooner under the cap */
    struct scenario_env env = {.settings = &settings, .python = outer->python};
    if (!is_under_mps) {
        const uniqd_status status = time_loads(&env, false, rows, err);
        env_stop_daemon(&env);
        return status;
    }
    char folder[FOLDER_BYTES];
    TRY(folder_make(folder, err));
    struct mps mps;
    const uniqd_status status = mps_start(&mps, folder, err) == UNIQD_OK
                                    ? time_loads_under(&mps, &env, rows, err)
                                    : CANNOT_RUN_HERE;
    mps_stop(&mps);
    folder_remove(folder);
    return status;
}

/* The host's floor is timed once, which must not happen while the training is. */
static uniqd_status prepare(struct scenario_env *env, uniqd_error *err) {
    TRY(env_find_floor(env, UNIQD_ON_CPU, 1, &(struct row_result){0}, err));
    env_stop_daemon(env);
    return UNIQD_OK;
}

static uniqd_status run(struct scenario_env *env, size_t row, struct row_result *out,
                        uniqd_error *err) {
    struct mode *mode = &modes[row / LOADS];
    if (!mode->is_measured) mode->status = measure(env, row >= LOADS, mode->rows, &mode->error);
    mode->is_measured = true;
    *out = mode->rows[row % LOADS];
    *err = mode->error;
    return mode->status;
}

const struct scenario beside_scenario = {
    .name = "beside",
    .row_count = COUNT_OF(modes) * LOADS,
    .name_row = name_row,
    .needs_gpu = true,
    .python = PYTORCH,
    .prepare = prepare,
    .run = run,
};
