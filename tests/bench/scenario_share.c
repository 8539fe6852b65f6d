/* The latency of one user's small GPU jobs while another floods the daemon. */
#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/flood.h"

enum { DURATION_US = 1000000, MAX_P99_US = 1000, ALONE = FLOOD_KINDS };

#define AS_NAME(tag, name) name,
static const char *const names[] = {FLOODS(AS_NAME) "alone"};

static void name_row(size_t row, char *out, size_t size) { snprintf(out, size, "%s", names[row]); }

static uniqd_status time_beside(const struct scenario_env *env, struct flood *flood,
                                enum flood_kind kind, struct row_result *out, uniqd_error *err) {
    double p99_us;
    TRY(flood_start(flood, env, flood_gpu, kind, err));
    TRY(time_small_jobs(env, UNIQD_ON_GPU, DURATION_US, out, &p99_us, err));
    if (kind == FLOOD_COUNT || kind == FLOOD_UNIQUE)
        out->verdict = p99_us < MAX_P99_US ? TARGET_MET : TARGET_MISSED;
    TRY(flood_check(flood, out, err));
    return flood->stats->jobs_done ? UNIQD_OK
                                   : error_set(err, UNIQD_E_DEADLINE, "the flood finished no job");
}

static uniqd_status run(struct scenario_env *env, size_t row, struct row_result *out,
                        uniqd_error *err) {
    if (row == ALONE)
        return time_small_jobs(env, UNIQD_ON_GPU, DURATION_US / 2, out, &(double){0}, err);
    struct flood flood;
    const uniqd_status status = time_beside(env, &flood, row, out, err);
    flood_stop(&flood, env);
    return status;
}

const struct scenario share_scenario = {
    .name = "share",
    .row_count = COUNT_OF(names),
    .name_row = name_row,
    .needs_gpu = true,
    .run = run,
};
