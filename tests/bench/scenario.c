#include "tests/bench/scenario.h"

#include <inttypes.h>
#include <unistd.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/floor.h"
#include "tests/bench/processes.h"
#include "tests/bench/timing.h"

enum { SMALL_LENGTH = 8192, SMALL_PAUSE_US = 200, MAX_SMALL_JOBS = 8192 };

uniqd_status env_start_daemon(struct scenario_env *env, struct daemon_limits limits,
                              uniqd_error *err) {
    env->daemon = (struct private_daemon){.limits = limits};
    TRY(private_daemon_start(&env->daemon, env->settings->daemon, err));
    const uniqd_options options = {.size = sizeof options,
                                   .address = env->daemon.addresses[OVER_UNIX],
                                   .timeout_us = JOB_TIMEOUT_US};
    TRY(uniqd_connect(&options, &env->client, err));
    TRY(uniqd_get_report(env->client, &env->report, err));
    env->gpu_report = first_gpu(&env->report);
    return UNIQD_OK;
}

void env_stop_daemon(struct scenario_env *env) {
    uniqd_close(env->client);
    private_daemon_stop(&env->daemon);
    env->client = NULL;
    env->daemon = (struct private_daemon){0};
}

uniqd_status env_run(const struct scenario_env *env, uniqd_job job, uniqd_place on,
                     uniqd_result *out, uniqd_error *err) {
    job.on = on;
    return uniqd_run(env->client, &job, out, err);
}

struct copying {
    const struct scenario_env *env;
    uniqd_place place;
};

static uniqd_status time_copy_there(struct process_slot *slot, const void *context,
                                    uniqd_error *err) {
    const struct copying *copying = context;
    const struct settings *settings = copying->env->settings;
    if (copying->place != UNIQD_ON_GPU)
        return time_copy(settings, &host_device, large_bytes_on_cpu(settings->large_bytes),
                         slot->figures, err);
    struct peer_gpu gpu;
    TRY(peer_gpu_open(copying->env->gpu_report->gpu, 0, &gpu, err));
    return time_copy(settings, gpu.device, settings->large_bytes, slot->figures, err);
}

/* Timed once, in a process of its own, which leaves this one free to fork. */
static uniqd_status find_copy_speed(const struct scenario_env *env, uniqd_place place, double *out,
                                    uniqd_error *err) {
    static struct process_slot on_gpu, on_cpu;
    struct process_slot *slot = place == UNIQD_ON_GPU ? &on_gpu : &on_cpu;
    if (slot->figures[0] == 0)
        TRY(run_processes(1, time_copy_there, &(struct copying){env, place}, slot, err));
    *out = slot->figures[0];
    return UNIQD_OK;
}

uniqd_status env_find_floor(const struct scenario_env *env, uniqd_place place, uint64_t bytes,
                            struct row_result *out, uniqd_error *err) {
    double bytes_per_us;
    TRY(find_copy_speed(env, place, &bytes_per_us, err));
    out->floor_us = (double)bytes / bytes_per_us;
    return UNIQD_OK;
}

uniqd_array arena_part(uniqd_array arena, unsigned nth, uint64_t part_bytes, uniqd_type type) {
    if (arena.data) arena.data = (char *)arena.data + nth * part_bytes;
    else arena.offset += nth * part_bytes;
    arena.type = type;
    arena.length = part_bytes / uniqd_type_size(type);
    return arena;
}

uniqd_status time_small_jobs(const struct scenario_env *env, uniqd_place on, uint64_t duration_us,
                             struct row_result *out, double *p99_us, uniqd_error *err) {
    static int32_t values[SMALL_LENGTH];
    static double times[MAX_SMALL_JOBS];
    uniqd_job job =
        UNIQD_JOB(.operation = UNIQD_OP_COUNT, .input = UNIQD_VIEW(values, SMALL_LENGTH),
                  .predicate = uniqd_compare(UNIQD_LT, uniqd_int(VALUE_COUNT / 2)));
    uniqd_result expected, result;
    data_fill(&job.input, (struct pattern){.run_length = 1}, env->settings->seed);
    TRY(env_run(env, job, UNIQD_ON_CALLER, &expected, err));
    TRY(uniqd_upload(env->client, job.input, on, &job.input, err));
    TRY(env_run(env, job, on, &result, err)); /* loads the kernel */

    size_t count = 0;
    const uint64_t end = deadline_after(duration_us);
    do {
        usleep(SMALL_PAUSE_US);
        const uint64_t start = now_us();
        TRY(env_run(env, job, on, &result, err));
        times[count++] = (double)(now_us() - start);
        if (result.count != expected.count)
            error_format(&out->wrong, "a small job counted %" PRIu64 ", not %" PRIu64, result.count,
                         expected.count);
    } while (count < MAX_SMALL_JOBS && now_us() < end);

    *p99_us = quantile(times, count, 0.99);
    out->ours_us = quantile(times, count, 0.5);
    out->ran_on = result.ran_on;
    row_result_add_figure(out, "p99_us", *p99_us);
    row_result_add_figure(out, "max_us", quantile(times, count, 1));
    row_result_add_figure(out, "small_jobs", (double)count);
    TRY(env_find_floor(env, on, sizeof values, out, err));
    return uniqd_free(env->client, job.input, err);
}

static uniqd_status open_env(struct scenario_env *env, uniqd_error *err) {
    const struct scenario *scenario = env->scenario;
    if (env->settings->address)
        return error_set(err, CANNOT_RUN_HERE, "they need a private daemon");
    const uint64_t cap = scenario->gpu_cap ? scenario->gpu_cap(env->settings) : 0;
    TRY(env_start_daemon(env, (struct daemon_limits){.gpu_bytes = cap}, err));
    if (scenario->needs_gpu && !env->gpu_report)
        return error_set(err, CANNOT_RUN_HERE, "%s", env->report.no_gpu_reason);
    /* Now, while nothing else uses the GPU. */
    if (scenario->needs_gpu) TRY(find_copy_speed(env, UNIQD_ON_GPU, &(double){0}, err));
    return scenario->prepare ? scenario->prepare(env, err) : UNIQD_OK;
}

uniqd_status scenario_run(struct scenario_env *env, const struct scenario_row *row,
                          struct row_result *out, uniqd_error *err) {
    if (env->scenario != row->scenario) {
        env_close(env);
        env->scenario = row->scenario;
        env->status = open_env(env, &env->error);
    }
    *err = env->error;
    TRY(env->status);
    return row->scenario->run(env, row->index, out, err);
}

void env_close(struct scenario_env *env) {
    env_stop_daemon(env);
    *env = (struct scenario_env){.settings = env->settings, .python = env->python};
}
