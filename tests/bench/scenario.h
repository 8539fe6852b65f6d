/* Scenarios: rows about the daemon as a server or about whole tasks, which have targets and figures
 * of their own. */
#pragma once

#include "tests/bench/context.h"
#include "tests/bench/row_result.h"

/* What the rows of one scenario share. It starts zeroed but for its first two fields. */
struct scenario_env {
    const struct settings *settings;
    struct python *python;
    const struct scenario *scenario; /* that it is open for, or NULL */
    uniqd_status status;             /* of opening it */
    uniqd_error error;
    struct private_daemon daemon;
    uniqd_client *client;
    uniqd_report report;
    const uniqd_device_report *gpu_report; /* the daemon's first GPU, or NULL */
    uniqd_array shared;                    /* the scenario's, which goes with the client */
    double baseline;                       /* the scenario's */
};

struct scenario {
    const char *name;
    size_t row_count;
    void (*name_row)(size_t row, char *out, size_t size);
    bool needs_gpu;
    unsigned python;                                      /* the modules that it imports */
    uint64_t (*gpu_cap)(const struct settings *settings); /* may be NULL */
    uniqd_status (*prepare)(struct scenario_env *env, uniqd_error *err);
    uniqd_status (*run)(struct scenario_env *env, size_t row, struct row_result *out,
                        uniqd_error *err);
};

struct scenario_row {
    char name[64];
    const struct scenario *scenario;
    size_t index;
};

/* Opens the environment for the row's scenario, unless it is open. *out starts zeroed. */
uniqd_status scenario_run(struct scenario_env *env, const struct scenario_row *row,
                          struct row_result *out, uniqd_error *err);
void env_close(struct scenario_env *env);

/* Starts a daemon and connects. Stop it even if this fails; stopping twice does nothing. */
uniqd_status env_start_daemon(struct scenario_env *env, struct daemon_limits limits,
                              uniqd_error *err);
void env_stop_daemon(struct scenario_env *env);

/* Runs a job in that place. */
uniqd_status env_run(const struct scenario_env *env, uniqd_job job, uniqd_place on,
                     uniqd_result *out, uniqd_error *err);

/* Sets the floor of a job that reads and writes so many bytes there. */
uniqd_status env_find_floor(const struct scenario_env *env, uniqd_place place, uint64_t bytes,
                            struct row_result *out, uniqd_error *err);

/* The nth of the equal parts of an arena of bytes, as elements of a type. */
uniqd_array arena_part(uniqd_array arena, unsigned nth, uint64_t part_bytes, uniqd_type type);

/* Counts a small array in that place again and again for that long, with pauses between. Their
 * median is the row's time; it gives their 99th percentile. */
uniqd_status time_small_jobs(const struct scenario_env *env, uniqd_place on, uint64_t duration_us,
                             struct row_result *out, double *p99_us, uniqd_error *err);
