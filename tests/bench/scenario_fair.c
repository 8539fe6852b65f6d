/* The latency of one user's small CPU jobs while another floods the daemon's loop and threads. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/flood.h"

enum { DURATION_US = 2000000, MAX_P99_US = 5000, NAMES = 2048, MAX_CLIENTS = 2000 };

enum loop_flood { PARSING, PROGRAMS, IN_PLACE, SMALL_JOBS, NAME_LISTS, JOB_LISTS, ALONE };

static const struct {
    const char *name;
    unsigned clients, in_flight; /* the second is each client's */
} floods[] = {
    [PARSING] = {"parsing", 500, 16}, [PROGRAMS] = {"programs", 2, 250},
    [IN_PLACE] = {"in-place", 1, 4},  [SMALL_JOBS] = {"connections", MAX_CLIENTS, 8},
    [NAME_LISTS] = {"ls", 64, 0},     [JOB_LISTS] = {"ps", 64, 250},
    [ALONE] = {"alone", 0, 0},
};

static void name_row(size_t row, char *out, size_t size) {
    snprintf(out, size, "%s", floods[row].name);
}

/* The start, the term so many times, each with a number after it if numbered, and the end. */
static const char *repeated(const char *start, const char *term, bool numbered, unsigned times,
                            const char *end) {
    static char text[UNIQD_MAX_TEXT + 1];
    char *at = stpcpy(text, start);
    for (unsigned i = 1; i <= times; i++) {
        at = stpcpy(at, term);
        if (numbered) at += sprintf(at, "%u", 7 * i);
    }
    stpcpy(at, end);
    return text;
}

static uniqd_status make_array(uniqd_client *client, double value, uint64_t length,
                               uniqd_array *out, uniqd_error *err) {
    uniqd_array same = uniqd_view(UNIQD_F64, &value, length);
    same.stride = UNIQD_BROADCAST;
    return uniqd_upload(client, same, UNIQD_ON_CPU, out, err);
}

static uniqd_status make_job(uniqd_client *client, enum loop_flood kind, uniqd_job *job,
                             uniqd_error *err) {
    static const uniqd_record wide = {.size = UNIQD_MAX_RECORD_BYTES};
    const uint64_t length = kind == IN_PLACE ? 2000000 : kind == PARSING ? 64 : 16384;
    *job = UNIQD_JOB(.operation = UNIQD_OP_COUNT);
    TRY(make_array(client, 1e308, length, &job->input, err));
    if (kind == PARSING) job->predicate.text = repeated("x in (0", ",", true, 819, ")");
    if (kind == IN_PLACE) {
        /* The slowest remainders that there are. */
        job->predicate.text = repeated("x", "+x%3e-308", false, 400, ">2");
        job->operation = UNIQD_OP_SELECT;
        job->output = job->input;
    }
    if (kind == PROGRAMS || kind == JOB_LISTS) {
        job->input.stride = UNIQD_BROADCAST;
        job->input.length = GIB;
    }
    if (kind == PROGRAMS) {
        job->predicate.text = repeated("(a==b)", "|(a==b)", false, 99, "");
        job->operation = UNIQD_OP_EQUAL;
        job->input.type = UNIQD_RECORD;
        job->input.record = &wide;
        job->other = job->input;
    }
    return UNIQD_OK;
}

struct lister {
    uniqd_client *client;
    enum loop_flood kind;
    struct flood_stats *stats;
};

static void *keep_listing(void *argument) {
    const struct lister *lister = argument;
    for (uniqd_status status = UNIQD_OK; status == UNIQD_OK; lister->stats->jobs_done++) {
        uniqd_listing names;
        uniqd_job_listing jobs;
        uniqd_error *err = &lister->stats->error;
        status = lister->kind == NAME_LISTS ? uniqd_list(lister->client, &names, err)
                                            : uniqd_list_jobs(lister->client, &jobs, err);
        if (status == UNIQD_OK && lister->kind == NAME_LISTS) uniqd_listing_free(&names);
        if (status == UNIQD_OK && lister->kind == JOB_LISTS) uniqd_job_listing_free(&jobs);
    }
    _exit(EXIT_FAILURE);
}

static uniqd_status list_from_threads(uniqd_client **clients, enum loop_flood kind,
                                      struct flood_stats *stats, uniqd_error *err) {
    static struct lister listers[MAX_CLIENTS];
    for (unsigned i = 0; kind == NAME_LISTS && i < NAMES; i++) {
        char name[16];
        snprintf(name, sizeof name, "%u", i);
        TRY(uniqd_put(clients[0], name, UNIQD_VIEW(&i, 1), UNIQD_PRIVATE, err));
    }
    for (unsigned i = 0; i < floods[kind].clients; i++) {
        listers[i] = (struct lister){clients[i], kind, stats};
        if (pthread_create(&(pthread_t){0}, NULL, keep_listing, &listers[i]) != 0)
            return error_set(err, UNIQD_E_SYSTEM, "cannot start a thread");
    }
    for (stats->has_begun = true;;) pause();
}

static uniqd_status resubmit(uniqd_client *client, const uniqd_job *job, unsigned in_flight,
                             struct flood_stats *stats, uniqd_error *err) {
    for (unsigned i = 0; i < in_flight; i++, stats->jobs_done++) {
        uniqd_completion done;
        TRY(uniqd_collect(client, -1, &done, err));
        *err = done.error;
        TRY(done.status);
        TRY(uniqd_submit(client, job, NULL, err));
    }
    return UNIQD_OK;
}

static uniqd_status run_flood(const struct scenario_env *env, size_t kind,
                              struct flood_stats *stats, uniqd_error *err) {
    static uniqd_client *clients[MAX_CLIENTS];
    const unsigned count = floods[kind].clients, in_flight = floods[kind].in_flight;
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors.rlim_max, descriptors.rlim_max});
    for (unsigned i = 0; i < count; i++) TRY(flood_connect(env, UNIQD_ON_CPU, &clients[i], err));
    uniqd_job job;
    TRY(make_job(clients[0], kind, &job, err));
    for (unsigned i = 0; i < count * in_flight; i++)
        TRY(uniqd_submit(clients[i / in_flight], &job, NULL, err));
    if (kind == NAME_LISTS || kind == JOB_LISTS)
        return list_from_threads(clients, kind, stats, err);
    stats->has_begun = true;
    for (unsigned i = 0;; i = i + 1 < count ? i + 1 : 0)
        TRY(resubmit(clients[i], &job, in_flight, stats, err));
}

static uniqd_status time_beside(const struct scenario_env *env, struct flood *flood,
                                enum loop_flood kind, struct row_result *out, uniqd_error *err) {
    double p99_us;
    TRY(flood_start(flood, env, run_flood, kind, err));
    TRY(time_small_jobs(env, UNIQD_ON_CPU, DURATION_US, out, &p99_us, err));
    out->verdict = p99_us < MAX_P99_US ? TARGET_MET : TARGET_MISSED;
    return flood_check(flood, out, err);
}

static uniqd_status run(struct scenario_env *env, size_t row, struct row_result *out,
                        uniqd_error *err) {
    if (row == ALONE)
        return time_small_jobs(env, UNIQD_ON_CPU, DURATION_US, out, &(double){0}, err);
    struct flood flood;
    const uniqd_status status = time_beside(env, &flood, row, out, err);
    flood_stop(&flood, env);
    return status;
}

/* Now, while nothing else uses the cores. */
static uniqd_status prepare(struct scenario_env *env, uniqd_error *err) {
    return env_find_floor(env, UNIQD_ON_CPU, 0, &(struct row_result){0}, err);
}

const struct scenario fair_scenario = {
    .name = "fair",
    .row_count = COUNT_OF(floods),
    .name_row = name_row,
    .prepare = prepare,
    .run = run,
};
