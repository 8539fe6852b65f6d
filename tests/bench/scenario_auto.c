/* auto against each place that a job can be forced to. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/scenario.h"
#include "tests/bench/timing.h"

#define MAX_RATIO 1.25

enum {
    /* auto pins and compiles only for a job that keeps coming back. */
    SETTLING_RUNS = 32,
    SETTLING_US = 500000,
    ROUNDS = 5,
    BLOCK_US = 6000,
    HOPELESS_RATIO = 3, /* a place that is this much slower drops out after two rounds */
};

static const char *const memories[] = {
    [IN_HOST] = "plain", [IN_SHARED] = "shared", [IN_RESIDENT] = "resident"};

/* Each is a fraction of --bytes at most; the seed decides how much of that. */
static const struct {
    const char *name;
    unsigned shift;
} sizes[] = {{"small", 15}, {"medium", 9}, {"large", 3}};

static const struct auto_task {
    const char *name;
    uniqd_operation operation;
    uniqd_type type;
    struct pattern data;
    const char *text;
} tasks[] = {
    {"count", UNIQD_OP_COUNT, UNIQD_I16, {.run_length = 1}, "x > 40"},
    {"unique", UNIQD_OP_UNIQUE, UNIQD_I32, {.run_length = 3}, NULL},
    {"heavy_where",
     UNIQD_OP_COUNT,
     UNIQD_F32,
     {.run_length = 1},
     "floor(x / 3) * x + abs(x - 50) / (x + 1) + min(x * x, 900) / (x + 2) + max(x, 20) * (x - 7)"
     " / (x + 3) + (x * x - 5) / (x * x + 5) + floor(x / 7) * abs(30 - x) > 1500"},
    {"distinct_few", UNIQD_OP_DISTINCT, UNIQD_I32, {.keys = 3000}, NULL},
    {"distinct_many", UNIQD_OP_DISTINCT, UNIQD_I64, {.keys = 1 << 30, .spread = true}, NULL},
};

static const struct auto_task *task_of(size_t row) { return &tasks[row % COUNT_OF(tasks)]; }
static size_t size_of(size_t row) { return row / COUNT_OF(tasks) % COUNT_OF(sizes); }
static enum array_memory memory_of(size_t row) { return row / COUNT_OF(tasks) / COUNT_OF(sizes); }

static void name_row(size_t row, char *out, size_t size) {
    snprintf(out, size, "%s/%s/%s", memories[memory_of(row)], sizes[size_of(row)].name,
             task_of(row)->name);
}

static uint64_t bytes_of(const struct settings *settings, size_t row) {
    const uint64_t most = MAX(settings->large_bytes >> sizes[size_of(row)].shift, KIB);
    const uint64_t draw = (settings->seed + row) * 0x9e3779b97f4a7c15 >> 32;
    return round_up(most / 3 + draw % (most - most / 3), sizeof(int64_t));
}

struct place_timing {
    uniqd_place on;
    const char *name;
    double us; /* its best median so far */
    uniqd_result result;
};

struct auto_state {
    const struct scenario_env *env;
    const uniqd_job *job;
    struct place_timing *timing;
};

static uniqd_status run_step(void *context, uniqd_error *err) {
    const struct auto_state *state = context;
    return env_run(state->env, *state->job, state->timing->on, &state->timing->result, err);
}

/* Runs the job for about that long, but at least once and at most so many times. */
static uniqd_status time_block(const struct scenario_env *env, uniqd_job job,
                               struct place_timing *timing, unsigned most_runs, double block_us,
                               uniqd_error *err) {
    double times[MAX_REPETITIONS], spent = 0;
    const struct timing_spec spec = {.step = run_step,
                                     .context = &(struct auto_state){env, &job, timing}};
    unsigned count = 0;
    do {
        TRY(time_once(&spec, false, &times[count], err));
        spent += times[count++];
    } while (count < most_runs && spent < block_us);
    timing->us = fmin(timing->us, quantile(times, count, 0.5));
    return UNIQD_OK;
}

/* The places are interleaved, so that a slow period of the machine favours none. auto is the first,
 * and settles before the others can pin anything for it. */
static uniqd_status time_places(const struct scenario_env *env, uniqd_job job,
                                struct place_timing *all, size_t count, struct row_result *out,
                                uniqd_error *err) {
    const unsigned runs = env->settings->repetitions ? env->settings->repetitions : MAX_REPETITIONS;
    TRY(time_block(env, job, all, 1, BLOCK_US, err));
    row_result_add_figure(out, "first_us", all->us);
    TRY(time_block(env, job, all, SETTLING_RUNS, SETTLING_US, err));
    all->us = INFINITY;
    for (int round = 0; round < ROUNDS; round++)
        for (struct place_timing *each = all; each < all + count; each++)
            if (round < 2 || each->us < HOPELESS_RATIO * all->us)
                TRY(time_block(env, job, each, runs, BLOCK_US, err));
    return UNIQD_OK;
}

static uniqd_status compare_places(const struct scenario_env *env, uniqd_job job,
                                   struct row_result *out, uniqd_error *err) {
    struct place_timing all[4] = {{UNIQD_ON_AUTO, "auto", .us = INFINITY},
                                  {UNIQD_ON_CPU, "uniqd on cpu", .us = INFINITY}};
    size_t count = 2;
    if (env->gpu_report)
        all[count++] = (struct place_timing){UNIQD_ON_GPU, "uniqd on gpu", .us = INFINITY};
    if (!job.input.handle)
        all[count++] = (struct place_timing){UNIQD_ON_CALLER, "uniqd on caller", .us = INFINITY};
    TRY(time_places(env, job, all, count, out, err));

    for (const struct place_timing *each = all + 1; each < all + count; each++) {
        row_result_add_peer(out, each->name, uniqd_version(), 0, each->us);
        if (each->result.count != all->result.count)
            error_format(&out->wrong, "auto counted %" PRIu64 ", but %s %" PRIu64,
                         all->result.count, uniqd_place_name(each->on), each->result.count);
    }
    out->ours_us = all->us;
    out->writes = job.output.type;
    out->ran_on = all->result.ran_on;
    row_result_set_target(out, MAX_RATIO * row_result_best_peer(out, ANY_PEER)->us);
    const uint64_t length = job.input.length + (out->writes ? all->result.count : 0);
    return env_find_floor(env, out->ran_on, length * uniqd_type_size(job.input.type), out, err);
}

/* host holds an input and an output; *arena is to be freed if it has a type. */
static uniqd_status run_on_arena(const struct scenario_env *env, size_t row, uniqd_array host,
                                 uniqd_array *arena, struct row_result *out, uniqd_error *err) {
    const struct auto_task *task = task_of(row);
    const uint64_t bytes = host.length / 2;
    if (memory_of(row) == IN_SHARED) {
        TRY(uniqd_alloc_shared_like(env->client, host, arena, err));
        host = *arena;
    }
    const uniqd_array source = arena_part(host, 0, bytes, task->type);
    data_fill(&source, task->data, env->settings->seed);
    if (memory_of(row) == IN_RESIDENT)
        TRY(uniqd_upload(env->client, host, UNIQD_ON_AUTO, arena, err));

    const uniqd_array storage = arena->type ? *arena : host;
    uniqd_job job = uniqd_make_job(task->operation, arena_part(storage, 0, bytes, task->type));
    if (task->text) job.predicate = uniqd_where(task->text);
    else job.output = arena_part(storage, 1, bytes, task->type);
    row_result_add_figure(out, "KiB", (double)bytes / KIB);
    return compare_places(env, job, out, err);
}

static uniqd_status run(struct scenario_env *env, size_t row, struct row_result *out,
                        uniqd_error *err) {
    const uint64_t bytes = 2 * bytes_of(env->settings, row);
    void *memory = calloc(1, bytes);
    if (!memory) return error_set(err, UNIQD_E_NOMEM, "no memory for the row's arrays");
    uniqd_array arena = {0};
    const uniqd_status status =
        run_on_arena(env, row, uniqd_view(UNIQD_U8, memory, bytes), &arena, out, err);
    if (arena.type) uniqd_free(env->client, arena, NULL);
    free(memory);
    return status;
}

const struct scenario auto_scenario = {
    .name = "auto",
    .row_count = COUNT_OF(memories) * COUNT_OF(sizes) * COUNT_OF(tasks),
    .name_row = name_row,
    .run = run,
};
