/* Whole tasks on models and corpora, as a user would write them in Python or in a shell. */
#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/scenario.h"

/* The target is so many times the floor, or else the peer's speed. */
static const struct task_row {
    const char *name, *variant;
    double over_floor, speed_up;
    bool is_on_files, writes;
} task_rows[] = {{"model_diff", "bf16", .over_floor = 1.15},
                 {"model_diff", "f32-bf16", .over_floor = 1.15},
                 {"model_diff", "f8e4m3", .over_floor = 1.15},
                 {"non_finite", "f32", .speed_up = 2},
                 {"assert_close", "bf16", .speed_up = 30},
                 {"assert_close", "f32", .speed_up = 30},
                 {"ragged_rows", "i32", .speed_up = 4, .writes = true},
                 {"checkpoint_diff", "bf16", .over_floor = 1.3, .is_on_files = true}};

static void name_row(size_t row, char *out, size_t size) {
    snprintf(out, size, "%s/%s", task_rows[row].name, task_rows[row].variant);
}

static void add_findings(const struct task_row *row, const struct task_findings *findings,
                         struct row_result *out) {
    out->ours_us = findings->us;
    out->ran_on = findings->ran_on;
    out->wrong = findings->wrong;
    out->writes = row->writes;
    row_result_add_peer(out, row->is_on_files ? "NumPy script" : "PyTorch", findings->peer_version,
                        0, findings->peer_us);
    row_result_add_figure(out, "MiB", findings->bytes / MIB);
    if (row->is_on_files) row_result_add_figure(out, "memory_floor_us", out->floor_us);
    else row_result_add_figure(out, "taken_MiB", findings->taken_mib);
    out->floor_us = MAX(out->floor_us, findings->reading_us);
    row_result_set_target(out, row->speed_up ? findings->peer_us / row->speed_up
                                             : out->floor_us * row->over_floor);
}

static uniqd_status run(struct scenario_env *env, size_t index, struct row_result *out,
                        uniqd_error *err) {
    const struct task_row *row = &task_rows[index];
    if (!row->is_on_files && !env->gpu_report)
        return error_set(err, CANNOT_RUN_HERE, "%s", env->report.no_gpu_reason);
    const struct python_task task = {row->name, row->variant, peers_have_cuda ? 0 : -1,
                                     env->daemon.addresses[OVER_UNIX]};
    struct task_findings findings;
    const uniqd_status status = python_run_task(env->python, &task, env->settings, &findings, err);
    TRY(status == UNIQD_E_UNAVAILABLE ? CANNOT_RUN_HERE : status);
    TRY(env_find_floor(env, row->is_on_files ? UNIQD_ON_CPU : UNIQD_ON_GPU,
                       (uint64_t)findings.bytes, out, err));
    add_findings(row, &findings, out);
    return UNIQD_OK;
}

const struct scenario task_scenario = {
    .name = "task",
    .row_count = COUNT_OF(task_rows),
    .name_row = name_row,
    .python = NUMPY | PYTORCH,
    .run = run,
};
