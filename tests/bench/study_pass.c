/* Sixteen processes that each count a value of their own in one array, against as many CUB passes.
 */
#include <math.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/contender.h"
#include "tests/bench/crowd.h"
#include "tests/bench/timing.h"

enum { PROCESSES = 16, WARM_UPS = 5, ROUNDS = 25, SPEED_UP = 5 };

struct trial {
    const struct lab *lab;
    struct contender contenders[PROCESSES];
};

static void name_row(size_t row, char *out, size_t size) { snprintf(out, size, "count/i32/16"); }

static uniqd_status ask_all(void *contenders, uniqd_error *err) {
    for (int i = 0; i < PROCESSES; i++) TRY(contender_ask((struct contender *)contenders + i, err));
    return UNIQD_OK;
}

static uniqd_status time_cub(struct seat *seat, const void *context, uniqd_error *err) {
    struct trial trial = *(const struct trial *)context;
    TRY(contender_join_cub(&trial.contenders[0], trial.lab, err));
    for (int i = 1; i < PROCESSES; i++) {
        trial.contenders[i].peer = trial.contenders[0].peer;
        trial.contenders[i].question.job.input = trial.contenders[0].question.job.input;
    }
    const struct experiment experiment = {.step = ask_all, .context = trial.contenders};
    return time_median(&experiment, trial.lab->settings->repetitions, &seat->figures[0], err);
}

/* Leaves each round's start and end. */
static uniqd_status time_ours(struct seat *seat, const void *context, uniqd_error *err) {
    const struct trial *trial = context;
    struct contender contender = trial->contenders[seat->number];
    TRY(contender_join_daemon(&contender, trial->lab, err));
    for (int round = -WARM_UPS; round < ROUNDS; round++) {
        crowd_meet(seat);
        seat->figures[MAX(round, 0)] = (double)now_us();
        TRY(contender_ask(&contender, err));
        seat->figures[ROUNDS + MAX(round, 0)] = (double)now_us();
    }
    return UNIQD_OK;
}

/* From the first call to the last answer. */
static double median_round_us(const struct seat *seats) {
    double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = INFINITY, end = 0;
        for (int i = 0; i < PROCESSES; i++) {
            start = fmin(start, seats[i].figures[round]);
            end = fmax(end, seats[i].figures[ROUNDS + round]);
        }
        times[round] = end - start;
    }
    return quantile(times, ROUNDS, 0.5);
}

/* Leaves the contenders with one resident array. */
static uniqd_status use_host_array(struct trial *trial, uniqd_array array, struct seat *cub,
                                   uniqd_error *err) {
    const struct lab *lab = trial->lab;
    data_fill(&array, (struct pattern){.run_length = 1}, lab->settings->seed);
    for (int i = 0; i < PROCESSES; i++)
        TRY(contender_new(lab, CALL_COUNT, count_of_value(array, 1 + i), &trial->contenders[i],
                          err));
    TRY(crowd_run(1, time_cub, trial, cub, err));
    TRY(uniqd_upload(lab->client, array, UNIQD_ON_GPU, &array, err));
    for (int i = 0; i < PROCESSES; i++) trial->contenders[i].question.job.input = array;
    return UNIQD_OK;
}

static uniqd_status run(struct lab *lab, size_t row, struct finding *out, uniqd_error *err) {
    const uint64_t bytes = lab->settings->large_bytes;
    struct trial trial = {.lab = lab};
    struct seat cub, seats[PROCESSES];
    void *values;
    TRY(host_device.allocate(bytes, &values, err));
    const uniqd_status status =
        use_host_array(&trial, uniqd_view(UNIQD_I32, values, bytes / sizeof(int32_t)), &cub, err);
    host_device.release(values, bytes);
    TRY(status);
    TRY(crowd_run(PROCESSES, time_ours, &trial, seats, err));
    out->ours_us = median_round_us(seats);
    note_cub(out, "CUB", cub.figures[0]);
    finding_judge(out, cub.figures[0] / SPEED_UP);
    return contender_describe(&trial.contenders[0], lab, out, err);
}

const struct study pass_study = {
    .name = "pass",
    .row_count = 1,
    .name_row = name_row,
    .needs_gpu = true,
    .run = run,
};
