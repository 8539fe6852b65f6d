/* Whole tasks on models, corpora and tables, as a user would write them in Python or in a shell. */
#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/scenario.h"

/* The target is so many times the floor or the best peer's speed, or else the usual one. */
struct task_row {
    const char *name, *variant;
    double over_floor, speed_up;
    bool is_on_host, writes;
};

static const struct task_row task_rows[] = {
    {"model_diff", "bf16", .over_floor = 1.15},
    {"model_diff", "f32-bf16", .over_floor = 1.15},
    {"model_diff", "f8e4m3", .over_floor = 1.15},
    {"non_finite", "f32", .speed_up = 2},
    {"assert_close", "bf16", .speed_up = 30},
    {"assert_close", "f32", .speed_up = 30},
    {"ragged_rows", "i32", .speed_up = 4, .writes = true},
    {"recommender_batch", "8192x26", .writes = true},
    {"downsampling", "scan", .writes = true},
    {"downsampling", "map", .writes = true},
    {"corpus_dedup", "text", .is_on_host = true, .writes = true},
    {"checkpoint_diff", "bf16", .over_floor = 1.3, .is_on_host = true}};

static const struct task_row table_rows[] = {
    {"value_counts", "few", .is_on_host = true, .writes = true},
    {"value_counts", "zipf", .is_on_host = true, .writes = true},
    {"value_counts", "different", .is_on_host = true, .writes = true},
    {"value_counts", "sorted-urls", .is_on_host = true, .writes = true},
    {"duplicate_rows", "arrow", .is_on_host = true, .writes = true},
    {"duplicate_rows", "polars", .is_on_host = true, .writes = true},
    {"top_ten", "few", .is_on_host = true},
    {"top_ten", "zipf", .is_on_host = true},
    {"top_ten", "floats", .is_on_host = true},
    {"csv_diff", "few", .is_on_host = true}};

static double target_us(const struct task_row *row, const struct row_result *measured) {
    if (row->over_floor > 0) return measured->floor_us * row->over_floor;
    if (row->speed_up > 0) return row_result_best_peer(measured, ANY_PEER)->us / row->speed_up;
    return row_result_default_target_us(measured);
}

static uniqd_status run(struct scenario_env *env, const struct task_row *row,
                        struct row_result *out, uniqd_error *err) {
    if (!row->is_on_host && !env->gpu_report)
        return error_set(err, CANNOT_RUN_HERE, "%s", env->report.no_gpu_reason);
    const struct python_task task = {row->name, row->variant, peers_have_cuda ? 0 : -1,
                                     env->daemon.addresses[OVER_UNIX]};
    struct task_findings findings;
    const uniqd_status status =
        python_run_task(env->python, &task, env->settings, out, &findings, err);
    TRY(status == UNIQD_E_UNAVAILABLE ? CANNOT_RUN_HERE : status);
    TRY(env_find_floor(env, row->is_on_host ? UNIQD_ON_CPU : UNIQD_ON_GPU, (uint64_t)findings.bytes,
                       out, err));
    out->writes = row->writes;
    row_result_add_figure(out, "MiB", findings.bytes / MIB);
    if (findings.reading_us > 0) row_result_add_figure(out, "memory_floor_us", out->floor_us);
    if (!row->is_on_host) row_result_add_figure(out, "taken_MiB", findings.taken_mib);
    out->floor_us = MAX(out->floor_us, findings.reading_us);
    row_result_set_target(out, target_us(row, out));
    return UNIQD_OK;
}

#define DEFINE_SCENARIO(kind, modules)                                                             \
    static void name_##kind(size_t row, char *out, size_t size) {                                  \
        snprintf(out, size, "%s/%s", kind##_rows[row].name, kind##_rows[row].variant);             \
    }                                                                                              \
    static uniqd_status run_##kind(struct scenario_env *env, size_t row, struct row_result *out,   \
                                   uniqd_error *err) {                                             \
        return run(env, &kind##_rows[row], out, err);                                              \
    }                                                                                              \
    const struct scenario kind##_scenario = {#kind, COUNT_OF(kind##_rows), name_##kind,            \
                                             .python = (modules), .run = run_##kind}

DEFINE_SCENARIO(task, NUMPY | PYTORCH);
DEFINE_SCENARIO(table, NUMPY);
