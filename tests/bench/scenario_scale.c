/* Whether time and memory grow in step with the input: each family of jobs at a usual size, and on
 * ten copies of the same data. */
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/model/job.h"
#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/layout.h"
#include "tests/bench/parallel.h"
#include "tests/bench/peak_rss.h"
#include "tests/bench/scenario.h"
#include "tests/bench/timing.h"

/* The usual size is partly in the CPU's cache, and small allocations come and go. */
enum { TIMES = 10, MAX_TIME_GROWTH = 15, MAX_MEMORY_GROWTH = 11, MEMORY_SLACK = 16 * MIB };

/* On a GPU the usual size is itself made of copies, which spares the host's memory and time. */
enum { TILES_ON_GPU = 8 };

enum { ROW_LENGTH = 32, LEAST_BYTES = 4 * KIB, GPU_SHARE = 64, GPU_PERCENT = 90 };

static const struct family {
    const char *name;
    uniqd_operation operation;
    uniqd_type type;
    struct pattern data;
    uint64_t row_length;
    bool new_keys; /* in each copy, since repeats would change which algorithm runs; it only counts
                    */
} families[] = {
    {"sweep", UNIQD_OP_COUNT, UNIQD_I32, .data = {.run_length = 1}},
    {"gather", UNIQD_OP_SELECT, UNIQD_I32, .data = {.run_length = 1}},
    {"rows", UNIQD_OP_UNIQUE, UNIQD_I32, {.run_length = 4}, .row_length = ROW_LENGTH},
    {"diff", UNIQD_OP_DIFF, UNIQD_F32, .data = {.run_length = 1}},
    {"distinct/histogram", UNIQD_OP_DISTINCT, UNIQD_I32, .data = {.keys = 1000}},
    {"distinct/hash", UNIQD_OP_DISTINCT, UNIQD_I32, .data = {.keys = 1000, .spread = true}},
    {"distinct/sort", UNIQD_OP_DISTINCT, UNIQD_I64, .data = {.keys = 1 << 30, .spread = true},
     .new_keys = true},
};

enum { FILE_ROW = 2 * COUNT_OF(families) };

static uniqd_place place_of(size_t row) {
    return row < COUNT_OF(families) ? UNIQD_ON_GPU : UNIQD_ON_CPU;
}
static const struct family *family_of(size_t row) { return &families[row % COUNT_OF(families)]; }

static void name_row(size_t row, char *out, size_t size) {
    if (row == FILE_ROW) snprintf(out, size, "uniqctl/count");
    else snprintf(out, size, "%s/%s", uniqd_place_name(place_of(row)), family_of(row)->name);
}

enum memory_owner { DAEMON_HOST, DAEMON_GPU, CLIENT, MEMORY_OWNERS };

struct scale_cost {
    double us;
    uint64_t peaks[MEMORY_OWNERS]; /* beyond what was held before the first job */
};

static void conclude(const struct scale_cost costs[2], uint64_t usual_bytes,
                     struct row_result *out) {
    static const char *const names[MEMORY_OWNERS][2] = {{"daemon_MiB", "daemon_MiB_x10"},
                                                        {"gpu_MiB", "gpu_MiB_x10"},
                                                        {"client_MiB", "client_MiB_x10"}};
    out->ours_us = costs[1].us;
    row_result_set_target(out, MAX_TIME_GROWTH * costs[0].us);
    row_result_add_figure(out, "usual_MiB", (double)usual_bytes / MIB);
    row_result_add_figure(out, "usual_us", costs[0].us);
    row_result_add_figure(out, "time_growth", costs[1].us / costs[0].us);
    for (enum memory_owner owner = 0; owner < MEMORY_OWNERS; owner++) {
        for (int i = 0; i < 2; i++)
            row_result_add_figure(out, names[owner][i], (double)costs[i].peaks[owner] / MIB);
        if (costs[1].peaks[owner] > MAX_MEMORY_GROWTH * costs[0].peaks[owner] + MEMORY_SLACK)
            out->verdict = TARGET_MISSED;
    }
}

static void check_count(uint64_t count, uint64_t expected, struct row_result *out) {
    if (count != expected)
        error_format(&out->wrong, "it counted %" PRIu64 ", not %" PRIu64, count, expected);
}

/* Jobs on resident arrays */

struct scale_state {
    const struct scenario_env *env;
    struct row_result *out;
    const struct family *family;
    unsigned tiles;               /* in the usual size */
    uniqd_job tile, tenfold, job; /* in shared memory; resident; the part of that being timed */
    uint64_t tile_count, count;   /* the answers to the first and the last */
    uint64_t before[MEMORY_OWNERS], gpu_peak;
};

static uniqd_job make_tile(const struct scenario_env *env, const struct family *family,
                           uint64_t bytes) {
    const uniqd_array second = arena_part(env->shared, 1, bytes, family->type);
    uniqd_job job = UNIQD_JOB(.operation = family->operation, .row_length = family->row_length,
                              .input = arena_part(env->shared, 0, bytes, family->type));
    data_fill(&job.input, family->data, env->settings->seed);
    if (job.operation == UNIQD_OP_COUNT || job.operation == UNIQD_OP_SELECT)
        job.predicate = uniqd_compare(UNIQD_GT, uniqd_int(VALUE_COUNT / 2));
    if (job.operation == UNIQD_OP_DIFF) {
        job.other = second;
        data_fill(&second, family->data, env->settings->seed + 1);
    } else if (job.operation != UNIQD_OP_COUNT && !family->new_keys) {
        job.output = second;
    }
    return job;
}

/* Copies of the data have no more distinct values than one has. */
static unsigned answer_growth(const struct scale_state *state, unsigned times) {
    return state->tile.operation == UNIQD_OP_DISTINCT && !state->family->new_keys ? 1 : times;
}

/* Outputs are filled too, so that their pages are there, with what is not the answer. */
static uniqd_status make_tenfold(struct scale_state *state, uniqd_place place, uniqd_error *err) {
    uniqd_client *client = state->env->client;
    const unsigned tiles = TIMES * state->tiles;
    state->tenfold = state->tile;
    state->tenfold.on = place;
    FOR_EACH_ROLE_IN (role, job_roles(&state->tile)) {
        const bool is_output = role == ROLE_OUTPUT;
        const unsigned times = is_output ? answer_growth(state, tiles) : tiles;
        const uniqd_array tile = is_output ? uniqd_subarray(state->tile.input, 0, state->tile_count)
                                           : *job_array(&state->tile, role);
        uniqd_array *array = job_field(&state->tenfold, role);
        TRY(uniqd_alloc_resident(client, tile.type, times * tile.length, place, array, err));
        for (unsigned i = 0; i < times; i++)
            TRY(uniqd_copy(client, i ? uniqd_subarray(*array, 0, tile.length) : tile,
                           uniqd_subarray(*array, i * tile.length, tile.length), err));
    }
    return UNIQD_OK;
}

static uniqd_status renew_keys(const struct scale_state *state, uniqd_error *err) {
    const uniqd_array tile = state->tile.input;
    for (struct pattern pattern = state->family->data; pattern.key_set < TIMES * state->tiles;
         pattern.key_set++) {
        data_fill(&tile, pattern, state->env->settings->seed);
        TRY(uniqd_copy(
            state->env->client, tile,
            uniqd_subarray(state->tenfold.input, pattern.key_set * tile.length, tile.length), err));
    }
    return UNIQD_OK;
}

static uniqd_status read_gpu_use(const struct scenario_env *env, uint64_t *out, uniqd_error *err) {
    uniqd_report report;
    TRY(uniqd_get_report(env->client, &report, err));
    *out = first_gpu(&report) ? first_gpu(&report)->memory_used : 0;
    return UNIQD_OK;
}

/* A run that is not timed, during which the daemon is asked again and again what it holds. */
static uniqd_status watch_gpu(struct scale_state *state, uniqd_error *err) {
    uniqd_completion done;
    uniqd_status status;
    TRY(uniqd_submit(state->env->client, &state->job, NULL, err));
    do {
        uint64_t used;
        TRY(read_gpu_use(state->env, &used, err));
        state->gpu_peak = MAX(state->gpu_peak, used);
    } while ((status = uniqd_collect(state->env->client, 0, &done, err)) == UNIQD_E_AGAIN);
    TRY(status);
    *err = done.error;
    return done.status;
}

static uniqd_status run_job(void *context, uniqd_error *err) {
    struct scale_state *state = context;
    uniqd_result result;
    TRY(uniqd_run(state->env->client, &state->job, &result, err));
    state->out->ran_on = result.ran_on;
    check_count(result.count, state->count, state->out);
    return UNIQD_OK;
}

static uniqd_status measure_copies(struct scale_state *state, unsigned times,
                                   struct scale_cost *out, uniqd_error *err) {
    state->job = state->tenfold;
    state->job.input.length = times * state->tile.input.length;
    state->job.other.length = times * state->tile.other.length;
    state->count = answer_growth(state, times) * state->tile_count;
    const struct timing_spec spec = {.step = run_job, .context = state};
    TRY(time_median(&spec, state->env->settings->repetitions, &out->us, err));
    if (state->job.on == UNIQD_ON_GPU) TRY(watch_gpu(state, err));
    TRY(peak_rss_read(state->env->daemon.pid, &out->peaks[DAEMON_HOST], err));
    TRY(peak_rss_read(getpid(), &out->peaks[CLIENT], err));
    out->peaks[DAEMON_GPU] = state->gpu_peak;
    for (enum memory_owner owner = 0; owner < MEMORY_OWNERS; owner++)
        out->peaks[owner] -= MIN(out->peaks[owner], state->before[owner]);
    return UNIQD_OK;
}

/* Each copy of the answer comes back in the place of the input, which is no longer needed. */
static uniqd_status check_output(const struct scale_state *state, uniqd_error *err) {
    const uniqd_array got = uniqd_subarray(state->tile.input, 0, state->tile_count);
    for (uint64_t start = 0; start < state->tenfold.output.length; start += got.length) {
        TRY(uniqd_copy(state->env->client, uniqd_subarray(state->tenfold.output, start, got.length),
                       got, err));
        if (!parallel_equal(got.data, state->tile.output.data, array_bytes(&got)))
            error_format(&state->out->wrong, "the output differs from the caller's own");
    }
    return UNIQD_OK;
}

static uint64_t usual_bytes(const struct scenario_env *env, size_t row) {
    const uint64_t large = env->settings->large_bytes;
    if (place_of(row) == UNIQD_ON_GPU) return MIN(large, env->gpu_report->memory_limit / GPU_SHARE);
    return large_bytes_on_cpu(large) / (family_of(row)->new_keys ? 8 : 2);
}

/* In a new daemon, which has kept no scratch from other jobs. */
static uniqd_status run_family(struct scenario_env *env, size_t row, struct row_result *out,
                               uniqd_error *err) {
    const uniqd_place place = place_of(row);
    if (place == UNIQD_ON_GPU && !env->gpu_report)
        return error_set(err, CANNOT_RUN_HERE, "%s", env->report.no_gpu_reason);
    env_stop_daemon(env);
    TRY(env_start_daemon(
        env, (struct daemon_limits){.gpu_percent = GPU_PERCENT, .no_gpu = place == UNIQD_ON_CPU},
        err));
    const unsigned tiles = place == UNIQD_ON_GPU ? TILES_ON_GPU : 1;
    const uint64_t bytes = MAX(usual_bytes(env, row) / tiles / LEAST_BYTES, 1) * LEAST_BYTES;
    TRY(uniqd_alloc_shared(env->client, UNIQD_U8, 2 * bytes, &env->shared, err));
    struct scale_state state = {env, out, family_of(row), tiles,
                                .tile = make_tile(env, family_of(row), bytes)};
    uniqd_result expected;
    TRY(env_run(env, state.tile, UNIQD_ON_CALLER, &expected, err));
    state.tile_count = expected.count;
    TRY(make_tenfold(&state, place, err));
    if (state.family->new_keys) TRY(renew_keys(&state, err));

    TRY(peak_rss_reset(env->daemon.pid, &state.before[DAEMON_HOST], err));
    TRY(peak_rss_reset(getpid(), &state.before[CLIENT], err));
    TRY(read_gpu_use(env, &state.before[DAEMON_GPU], err));
    struct scale_cost costs[2];
    TRY(measure_copies(&state, tiles, &costs[0], err));
    TRY(measure_copies(&state, TIMES * tiles, &costs[1], err));
    out->writes = state.tile.output.type;
    conclude(costs, tiles * bytes, out);
    const uint64_t traffic = array_bytes(&state.job.input) * (state.job.other.type ? 2 : 1) +
                             (out->writes ? array_bytes(&state.job.output) : 0);
    TRY(check_output(&state, err));
    return env_find_floor(env, place, traffic, out, err);
}

/* uniqctl on a file */

struct file_command {
    char program[PATH_MAX], file[FOLDER_BYTES + 16];
    uint64_t count, peak;
    struct row_result *out;
};

static uniqd_status run_command(void *context, uniqd_error *err) {
    struct file_command *command = context;
    char *const arguments[] = {command->program, "count", command->file, "--dtype",  "i32",
                               "--value",        "1",     "--address",   "embedded", NULL};
    int ends[2], status = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make a pipe");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    pid_t pid;
    struct rusage usage;
    char answer[32] = "";
    const bool started =
        posix_spawn(&pid, command->program, &actions, NULL, arguments, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    const bool answered = started && wait4(pid, &status, 0, &usage) == pid && !status &&
                          read(ends[0], answer, sizeof answer - 1) > 0;
    close(ends[0]);
    if (!answered) return error_set(err, UNIQD_E_SYSTEM, "%s gave no answer", command->program);
    check_count(strtoull(answer, NULL, 10), command->count, command->out);
    command->peak = MAX(command->peak, usage.ru_maxrss * KIB);
    return UNIQD_OK;
}

static uniqd_status append(const char *path, uniqd_array tile, unsigned times, uniqd_error *err) {
    FILE *file = fopen(path, "ae");
    bool written = file;
    for (unsigned i = 0; written && i < times; i++)
        written = fwrite(tile.data, array_bytes(&tile), 1, file) == 1;
    if (file) written &= fclose(file) == 0;
    return written ? UNIQD_OK : error_from_errno(err, UNIQD_E_SYSTEM, "cannot write %s", path);
}

static uniqd_status write_copies(struct scenario_env *env, struct file_command *command,
                                 uint64_t bytes, unsigned times, uniqd_error *err) {
    uniqd_array tile;
    uniqd_result result;
    TRY(uniqd_alloc_shared(env->client, UNIQD_I32, bytes / sizeof(int32_t), &tile, err));
    data_fill(&tile, families[0].data, env->settings->seed);
    TRY(uniqd_count(env->client, tile, uniqd_int(1), &result, err));
    command->count += times * result.count;
    TRY(append(command->file, tile, times, err));
    return uniqd_free(env->client, tile, err);
}

static uniqd_status run_file(struct scenario_env *env, struct row_result *out, uniqd_error *err) {
    const uint64_t bytes =
        round_up(large_bytes_on_cpu(env->settings->large_bytes) / 2, LEAST_BYTES);
    struct file_command command = {.out = out};
    const struct timing_spec spec = {.step = run_command, .context = &command};
    struct scale_cost costs[2] = {0};
    TRY(sibling_path("uniqctl", command.program, err));
    snprintf(command.file, sizeof command.file, "%s/values", env->daemon.folder);
    for (int i = 0; i < 2; i++) {
        TRY(write_copies(env, &command, bytes, i ? TIMES - 1 : 1, err));
        TRY(peak_rss_reset(getpid(), &(uint64_t){0}, err)); /* a child's peak starts from ours */
        TRY(time_median(&spec, env->settings->repetitions, &costs[i].us, err));
        costs[i].peaks[CLIENT] = command.peak;
    }
    out->ran_on = UNIQD_ON_CALLER;
    conclude(costs, bytes, out);
    return env_find_floor(env, UNIQD_ON_CPU, TIMES * bytes, out, err);
}

static uniqd_status run(struct scenario_env *env, size_t row, struct row_result *out,
                        uniqd_error *err) {
    return row == FILE_ROW ? run_file(env, out, err) : run_family(env, row, out, err);
}

const struct scenario scale_scenario = {
    .name = "scale",
    .row_count = FILE_ROW + 1,
    .name_row = name_row,
    .run = run,
};
