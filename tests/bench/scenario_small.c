/* Small jobs on the GPU: one caller's latency against CUB, and eight callers' rate against CUDA
 * contexts of their own, with and without MPS. Their time is that from one answer to the next. */
#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/checked_job.h"
#include "tests/bench/mps.h"
#include "tests/bench/peer_batch.h"
#include "tests/bench/processes.h"
#include "tests/bench/timing.h"

enum {
    ALONE_LENGTH = 32 * KIB / sizeof(int32_t),
    MULTI_LENGTH = 256 * KIB / sizeof(int32_t),
    PROCESSES = 8,
    WARM_UP_US = 50000,
    DURATION_US = 300000,
};

enum { COUNT, EQUAL, UNIQUE, MULTI_ROWS };
enum submit_mode { BLOCKING, IN_FLIGHT, SUBMIT_MODES };
enum small_side { OURS, OWN_CONTEXT, UNDER_MPS, SIDES };

static const char *const names[] = {"count/32KiB", "equal/32KiB", "unique/32KiB",
                                    "count/256KiB/8x1", "count/256KiB/8x64"};

static void name_row(size_t row, char *out, size_t size) { snprintf(out, size, "%s", names[row]); }

struct small_state {
    const struct scenario_env *env;
    struct checked_job checked;
    enum small_side side;
    struct mps mps;
};

static uniqd_status make_state(const struct scenario_env *env, size_t row, struct small_state *out,
                               uniqd_error *err) {
    static int32_t values[MULTI_LENGTH], second[MULTI_LENGTH];
    const uint64_t length = row < MULTI_ROWS ? ALONE_LENGTH : MULTI_LENGTH;
    const uniqd_array input = UNIQD_VIEW(values, length), other = UNIQD_VIEW(second, length);
    data_fill(&input, (struct pattern){.run_length = 2}, env->settings->seed);
    memcpy(second, values, sizeof second);
    *out = (struct small_state){.env = env};
    if (row == EQUAL)
        return checked_job_new(
            env, CALL_EQUAL, UNIQD_JOB(.operation = UNIQD_OP_EQUAL, .input = input, .other = other),
            &out->checked, err);
    if (row == UNIQUE)
        return checked_job_new(
            env, CALL_UNIQUE_COPY,
            UNIQD_JOB(.operation = UNIQD_OP_UNIQUE, .input = input, .output = other), &out->checked,
            err);
    return checked_job_new(env, CALL_COUNT, count_of_value(input, 7), &out->checked, err);
}

static uniqd_status join(const struct small_state *state, struct checked_job *out,
                         uniqd_error *err) {
    *out = state->checked;
    if (state->side == OURS) return checked_job_use_daemon(out, state->env, err);
    if (state->side == UNDER_MPS) mps_join(&state->mps);
    return checked_job_use_cub(out, state->env, err);
}

/* One caller */

static uniqd_status time_alone(struct process_slot *slot, const void *context, uniqd_error *err) {
    const struct small_state *state = context;
    struct checked_job checked;
    TRY(join(state, &checked, err));
    const struct timing_spec spec = {
        .step = checked_job_run, .context = &checked, .settling_us = PERSISTENT_KERNEL_RESUMES_US};
    return time_median(&spec, state->env->settings->repetitions, &slot->figures[0], err);
}

static uniqd_status run_alone(struct small_state *state, struct row_result *out, uniqd_error *err) {
    struct process_slot ours, cub;
    TRY(run_processes(1, time_alone, state, &ours, err));
    state->side = OWN_CONTEXT;
    TRY(run_processes(1, time_alone, state, &cub, err));
    out->ours_us = ours.figures[0];
    add_cub_time(out, "CUB", cub.figures[0]);
    return UNIQD_OK;
}

/* Eight callers */

static uniqd_status collect_and_submit(const struct checked_job *checked, uniqd_error *err) {
    uniqd_completion done;
    TRY(uniqd_collect(checked->client, -1, &done, err));
    if (done.status != UNIQD_OK) return error_set(err, done.status, "%s", done.error.message);
    TRY(checked_job_verify(checked, done.result.count, err));
    return uniqd_submit(checked->client, &checked->query.job, NULL, err);
}

static uniqd_status run_batch(const struct checked_job *checked, uniqd_error *err) {
    uint64_t counts[BATCH_JOBS];
    TRY(peer_count_batch(&checked->query.job, counts, err));
    for (int i = 0; i < BATCH_JOBS; i++) TRY(checked_job_verify(checked, counts[i], err));
    return UNIQD_OK;
}

static uniqd_status keep_running(struct checked_job *checked, enum submit_mode mode,
                                 uint64_t duration_us, double *per_second, uniqd_error *err) {
    const bool batches = mode == IN_FLIGHT && checked->peer;
    const uint64_t start = now_us();
    uint64_t jobs = 0, spent_us;
    do {
        if (mode == BLOCKING) TRY(checked_job_run(checked, err));
        else TRY(batches ? run_batch(checked, err) : collect_and_submit(checked, err));
        jobs += batches ? BATCH_JOBS : 1;
    } while ((spent_us = now_us() - start) < duration_us);
    *per_second = (double)jobs * 1e6 / (double)spent_us;
    return UNIQD_OK;
}

static uniqd_status time_among_many(struct process_slot *slot, const void *context,
                                    uniqd_error *err) {
    struct checked_job checked;
    TRY(join(context, &checked, err));
    for (enum submit_mode mode = 0; mode < SUBMIT_MODES; mode++) {
        for (int i = 0; mode == IN_FLIGHT && checked.client && i < BATCH_JOBS; i++)
            TRY(uniqd_submit(checked.client, &checked.query.job, NULL, err));
        process_barrier(slot);
        TRY(keep_running(&checked, mode, WARM_UP_US, &slot->figures[mode], err));
        process_barrier(slot);
        TRY(keep_running(&checked, mode, DURATION_US, &slot->figures[mode], err));
    }
    process_barrier(slot); /* a context that ends holds up the others */
    return UNIQD_OK;
}

/* Contexts take seconds to make, so each set of processes is timed for both rows. 0 where there is
 * no MPS. */
static double rates[SIDES][SUBMIT_MODES];
static uniqd_error why_no_mps;

static uniqd_status time_side(struct small_state *state, enum small_side side, uniqd_error *err) {
    struct process_slot slots[PROCESSES];
    state->side = side;
    TRY(run_processes(PROCESSES, time_among_many, state, slots, err));
    if (side == UNDER_MPS) TRY(mps_check_used(&state->mps, err));
    for (enum submit_mode mode = 0; mode < SUBMIT_MODES; mode++) {
        rates[side][mode] = 0;
        for (int i = 0; i < PROCESSES; i++) rates[side][mode] += slots[i].figures[mode];
    }
    return UNIQD_OK;
}

static uniqd_status time_all_sides(struct small_state *state, uniqd_error *err) {
    TRY(time_side(state, OURS, err));
    TRY(time_side(state, OWN_CONTEXT, err));
    uniqd_status status = mps_start(&state->mps, state->env->daemon.folder, err);
    if (status == UNIQD_OK) status = time_side(state, UNDER_MPS, err);
    mps_stop(&state->mps);
    if (status != UNIQD_OK) why_no_mps = *err;
    return UNIQD_OK;
}

static uniqd_status run_many(struct small_state *state, enum submit_mode mode,
                             struct row_result *out, uniqd_error *err) {
    if (rates[OWN_CONTEXT][mode] == 0) TRY(time_all_sides(state, err));
    out->ours_us = 1e6 / rates[OURS][mode];
    add_cub_time(out, "CUB", 1e6 / rates[OWN_CONTEXT][mode]);
    if (rates[UNDER_MPS][mode] > 0)
        add_cub_time(out, "CUB under MPS", 1e6 / rates[UNDER_MPS][mode]);
    else row_result_add_peer(out, "CUB under MPS", why_no_mps.message, 0, 0);
    row_result_add_figure(out, "jobs/s", rates[OURS][mode]);
    return UNIQD_OK;
}

static uniqd_status run(struct scenario_env *env, size_t row, struct row_result *out,
                        uniqd_error *err) {
    struct small_state state;
    TRY(make_state(env, row, &state, err));
    TRY(row < MULTI_ROWS ? run_alone(&state, out, err)
                         : run_many(&state, row - MULTI_ROWS, out, err));
    TRY(checked_job_describe(&state.checked, env, out, err));
    if (row < MULTI_ROWS || !why_no_mps.message[0])
        row_result_set_target(out, row_result_default_target_us(out));
    return UNIQD_OK;
}

const struct scenario small_scenario = {
    .name = "small",
    .row_count = COUNT_OF(names),
    .name_row = name_row,
    .needs_gpu = true,
    .run = run,
};
