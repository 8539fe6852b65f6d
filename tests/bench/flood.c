#include "tests/bench/flood.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/timing.h"

enum { JOBS_IN_FLIGHT = 8, TILES = 256, POLL_US = 1000, START_TIMEOUT_US = 60 * 1000 * 1000 };

/* As many 64-bit divisions by a variable as fit in the longest expression. */
static const char *worst_predicate(void) {
    static char text[UNIQD_MAX_TEXT + 1];
    int used = snprintf(text, sizeof text, "0<x");
    for (int term = 2; used + (int)sizeof "+x*x%(x|999)" <= UNIQD_MAX_TEXT; term++)
        used +=
            snprintf(text + used, sizeof text - used, "%sx*x%%(x|%d)", term % 2 ? "+" : "^", term);
    return text;
}

/* Random 32-bit numbers all over the range, repeated in tiles. */
static uniqd_status make_resident(uniqd_client *client, uint64_t bytes, uint64_t seed,
                                  uniqd_array *out, uniqd_error *err) {
    const uint64_t length = MAX(bytes / sizeof(int32_t) / TILES, 1);
    int32_t *values = malloc(length * sizeof *values);
    if (!values) return error_set(err, UNIQD_E_NOMEM, "no memory for the flood's data");
    uniqd_array noise = uniqd_view(UNIQD_I32, values, length), tile;
    data_fill(&noise, (struct pattern){.keys = 1 << 30, .spread = true}, seed);
    const uniqd_status status = uniqd_upload(client, noise, UNIQD_ON_GPU, &tile, err);
    free(values);
    TRY(status);
    TRY(uniqd_alloc_resident(client, UNIQD_I32, TILES * length, UNIQD_ON_GPU, out, err));
    for (uint64_t i = 0; i < TILES; i++)
        TRY(uniqd_copy(client, tile, uniqd_subarray(*out, i * length, length), err));
    return UNIQD_OK;
}

static uniqd_status repeat(uniqd_client *client, uniqd_job job, unsigned in_flight,
                           struct flood_stats *stats, uniqd_error *err) {
    uniqd_job warm_up = job; /* compiles, and loads kernels */
    uniqd_completion done;
    warm_up.input.length = MIN(job.input.length, MIB);
    if (job.output.type) warm_up.output = warm_up.input;
    TRY(uniqd_run(client, &warm_up, &done.result, err));
    for (unsigned i = 0; i < in_flight; i++) TRY(uniqd_submit(client, &job, NULL, err));
    for (stats->has_begun = true;; stats->jobs_done++) {
        TRY(uniqd_collect(client, -1, &done, err));
        *err = done.error;
        TRY(done.status);
        TRY(uniqd_submit(client, &job, NULL, err));
    }
}

/* Each round has the daemon pin, unpin, allocate and free. */
static uniqd_status churn(uniqd_client *client, uint64_t bytes, struct flood_stats *stats,
                          uniqd_error *err) {
    for (;; stats->jobs_done++) {
        uniqd_array shared, resident;
        TRY(uniqd_alloc_shared(client, UNIQD_U8, bytes, &shared, err));
        memset(shared.data, 1, bytes);
        stats->has_begun = true;
        TRY(uniqd_upload(client, shared, UNIQD_ON_GPU, &resident, err));
        TRY(uniqd_free(client, shared, err));
        TRY(uniqd_free(client, resident, err));
    }
}

uniqd_status flood_connect(const struct scenario_env *env, uniqd_place on, uniqd_client **out,
                           uniqd_error *err) {
    const struct private_daemon *daemon = &env->daemon;
    const bool is_root =
        geteuid() == 0 || geteuid() == OTHER_UID; /* or was, for an earlier client */
    if (is_root && (setgid(OTHER_UID) != 0 || setuid(OTHER_UID) != 0))
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot become uid %d", OTHER_UID);
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* a change of uid would clear it */
    const uniqd_options options = {.size = sizeof options,
                                   .address = daemon->addresses[is_root ? OVER_UNIX : OVER_TCP],
                                   .token = is_root ? NULL : daemon->other_token,
                                   .on = on};
    return uniqd_connect(&options, out, err);
}

uniqd_status flood_gpu(const struct scenario_env *env, size_t kind, struct flood_stats *stats,
                       uniqd_error *err) {
    const uint64_t large = env->settings->large_bytes;
    uniqd_client *client;
    TRY(flood_connect(env, UNIQD_ON_GPU, &client, err));
    if (kind == FLOOD_CHURN) return churn(client, large / 16, stats, err);

    uniqd_job job = UNIQD_JOB(.operation = UNIQD_OP_COUNT);
    /* So that a job takes milliseconds. */
    const uint64_t bytes = kind == FLOOD_PREDICATE ? large / 128
                           : kind == FLOOD_SORT    ? large
                                                   : 8 * large;
    TRY(make_resident(client, bytes, env->settings->seed, &job.input, err));
    if (kind == FLOOD_PREDICATE) {
        /* Compiled first, or the GPU would be idle while it is measured. */
        job.predicate = uniqd_where(worst_predicate());
        TRY(uniqd_count_if(client, uniqd_subarray(job.input, 0, 2), job.predicate,
                           &(uniqd_result){0}, err));
    }
    if (kind == FLOOD_SORT) job.operation = UNIQD_OP_DISTINCT;
    if (kind == FLOOD_UNIQUE) {
        job.operation = UNIQD_OP_UNIQUE;
        job.output = job.input;
    }
    /* More sorts would pass the user's quota with their scratch. */
    return repeat(client, job, kind == FLOOD_SORT ? 2 : JOBS_IN_FLIGHT, stats, err);
}

static uniqd_status check_alive(const struct flood *flood, uniqd_error *err) {
    siginfo_t ended = {0};
    waitid(P_PID, flood->pid, &ended, WEXITED | WNOHANG | WNOWAIT);
    if (!ended.si_pid) return UNIQD_OK;
    return error_set(err, UNIQD_E_LOST, "the flood ended: %s", flood->stats->error.message);
}

uniqd_status flood_start(struct flood *flood, const struct scenario_env *env, flood_body *body,
                         size_t kind, uniqd_error *err) {
    *flood = (struct flood){0};
    void *stats =
        mmap(NULL, sizeof *flood->stats, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (stats == MAP_FAILED) return error_from_errno(err, UNIQD_E_NOMEM, "cannot map a page");
    flood->stats = stats;
    const pid_t pid = fork();
    if (pid < 0) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot start a flood");
    if (pid == 0) _exit((int)body(env, kind, flood->stats, &flood->stats->error));
    flood->pid = pid;
    for (const uint64_t end = deadline_after(START_TIMEOUT_US); !flood->stats->has_begun;) {
        TRY(check_alive(flood, err));
        if (interrupted || now_us() > end)
            return error_set(err, UNIQD_E_DEADLINE, "the flood did not begin");
        usleep(POLL_US);
    }
    return UNIQD_OK;
}

uniqd_status flood_check(const struct flood *flood, struct row_result *out, uniqd_error *err) {
    row_result_add_figure(out, "flood_jobs", flood->stats->jobs_done);
    return check_alive(flood, err);
}

static bool is_idle(const struct scenario_env *env) {
    uniqd_report report;
    if (uniqd_get_report(env->client, &report, NULL) != UNIQD_OK) return true;
    const uniqd_device_report *gpu_report = first_gpu(&report);
    return !report.jobs_active &&
           (!gpu_report || gpu_report->memory_used < env->settings->large_bytes);
}

void flood_stop(struct flood *flood, const struct scenario_env *env) {
    if (flood->pid) {
        kill(flood->pid, SIGKILL);
        while (waitpid(flood->pid, NULL, 0) < 0 && errno == EINTR) continue;
    }
    if (flood->stats) munmap(flood->stats, sizeof *flood->stats);
    *flood = (struct flood){0};
    const uint64_t end = deadline_after(JOB_TIMEOUT_US);
    while (!is_idle(env) && now_us() < end) usleep(POLL_US);
}
