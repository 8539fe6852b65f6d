/* Small jobs on the GPU: one caller's latency against CUB, and eight callers' rate against CUDA
 * contexts of their own, with and without MPS. Their time is that from one answer to the next. */
#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/contender.h"
#include "tests/bench/crowd.h"
#include "tests/bench/mps.h"
#include "tests/bench/peer_batch.h"
#include "tests/bench/timing.h"

enum {
    ALONE_LENGTH = 32 * KIB / sizeof(int32_t),
    CROWD_LENGTH = 256 * KIB / sizeof(int32_t),
    PROCESSES = 8,
    WARM_UP_US = 50000,
    DURATION_US = 300000,
};

enum { COUNT, EQUAL, UNIQUE, CROWD_ROWS };
enum pace_of_asking { BLOCKING, IN_FLIGHT, PACES };
enum side { OURS, OWN_CONTEXT, UNDER_MPS, SIDES };

static const char *const names[] = {"count/32KiB", "equal/32KiB", "unique/32KiB",
                                    "count/256KiB/8x1", "count/256KiB/8x64"};

static void name_row(size_t row, char *out, size_t size) { snprintf(out, size, "%s", names[row]); }

struct trial {
    const struct lab *lab;
    struct contender contender;
    enum side side;
    struct mps mps;
};

static uniqd_status make_trial(const struct lab *lab, size_t row, struct trial *out,
                               uniqd_error *err) {
    static int32_t values[CROWD_LENGTH], second[CROWD_LENGTH];
    const uint64_t length = row < CROWD_ROWS ? ALONE_LENGTH : CROWD_LENGTH;
    const uniqd_array input = UNIQD_VIEW(values, length), other = UNIQD_VIEW(second, length);
    data_fill(&input, (struct pattern){.run_length = 2}, lab->settings->seed);
    memcpy(second, values, sizeof second);
    *out = (struct trial){.lab = lab};
    if (row == EQUAL)
        return contender_new(lab, CALL_EQUAL,
                             UNIQD_JOB(.operation = UNIQD_OP_EQUAL, .input = input, .other = other),
                             &out->contender, err);
    if (row == UNIQUE)
        return contender_new(
            lab, CALL_UNIQUE_COPY,
            UNIQD_JOB(.operation = UNIQD_OP_UNIQUE, .input = input, .output = other),
            &out->contender, err);
    return contender_new(lab, CALL_COUNT, count_of_value(input, 7), &out->contender, err);
}

static uniqd_status join(const struct trial *trial, struct contender *out, uniqd_error *err) {
    *out = trial->contender;
    if (trial->side == OURS) return contender_join_daemon(out, trial->lab, err);
    if (trial->side == UNDER_MPS) mps_join(&trial->mps);
    return contender_join_cub(out, trial->lab, err);
}

/* One caller */

static uniqd_status time_alone(struct seat *seat, const void *context, uniqd_error *err) {
    const struct trial *trial = context;
    struct contender contender;
    TRY(join(trial, &contender, err));
    const struct experiment experiment = {
        .step = contender_ask, .context = &contender, .settling_us = LINGERING_RESUMES_US};
    return time_median(&experiment, trial->lab->settings->repetitions, &seat->figures[0], err);
}

static uniqd_status run_alone(struct trial *trial, struct finding *out, uniqd_error *err) {
    struct seat ours, cub;
    TRY(crowd_run(1, time_alone, trial, &ours, err));
    trial->side = OWN_CONTEXT;
    TRY(crowd_run(1, time_alone, trial, &cub, err));
    out->ours_us = ours.figures[0];
    note_cub(out, "CUB", cub.figures[0]);
    return UNIQD_OK;
}

/* Eight callers */

static uniqd_status collect_and_submit(const struct contender *contender, uniqd_error *err) {
    uniqd_completion done;
    TRY(uniqd_collect(contender->client, -1, &done, err));
    if (done.status != UNIQD_OK) return error_set(err, done.status, "%s", done.error.message);
    TRY(contender_check(contender, done.result.count, err));
    return uniqd_submit(contender->client, &contender->question.job, NULL, err);
}

static uniqd_status ask_batch(const struct contender *contender, uniqd_error *err) {
    uint64_t counts[BATCH_JOBS];
    TRY(peer_count_batch(&contender->question.job, counts, err));
    for (int i = 0; i < BATCH_JOBS; i++) TRY(contender_check(contender, counts[i], err));
    return UNIQD_OK;
}

static uniqd_status keep_asking(struct contender *contender, enum pace_of_asking pace,
                                uint64_t duration_us, double *per_second, uniqd_error *err) {
    const bool batches = pace == IN_FLIGHT && contender->peer;
    const uint64_t start = now_us();
    uint64_t jobs = 0, spent_us;
    do {
        if (pace == BLOCKING) TRY(contender_ask(contender, err));
        else TRY(batches ? ask_batch(contender, err) : collect_and_submit(contender, err));
        jobs += batches ? BATCH_JOBS : 1;
    } while ((spent_us = now_us() - start) < duration_us);
    *per_second = (double)jobs * 1e6 / (double)spent_us;
    return UNIQD_OK;
}

static uniqd_status time_in_crowd(struct seat *seat, const void *context, uniqd_error *err) {
    struct contender contender;
    TRY(join(context, &contender, err));
    for (enum pace_of_asking pace = 0; pace < PACES; pace++) {
        for (int i = 0; pace == IN_FLIGHT && contender.client && i < BATCH_JOBS; i++)
            TRY(uniqd_submit(contender.client, &contender.question.job, NULL, err));
        crowd_meet(seat);
        TRY(keep_asking(&contender, pace, WARM_UP_US, &seat->figures[pace], err));
        crowd_meet(seat);
        TRY(keep_asking(&contender, pace, DURATION_US, &seat->figures[pace], err));
    }
    crowd_meet(seat); /* a context that ends holds up the others */
    return UNIQD_OK;
}

/* Contexts take seconds to make, so each crowd is timed for both rows. 0 where there is no MPS. */
static double rates[SIDES][PACES];
static uniqd_error why_no_mps;

static uniqd_status time_side(struct trial *trial, enum side side, uniqd_error *err) {
    struct seat seats[PROCESSES];
    trial->side = side;
    TRY(crowd_run(PROCESSES, time_in_crowd, trial, seats, err));
    if (side == UNDER_MPS) TRY(mps_check_used(&trial->mps, err));
    for (enum pace_of_asking pace = 0; pace < PACES; pace++) {
        rates[side][pace] = 0;
        for (int i = 0; i < PROCESSES; i++) rates[side][pace] += seats[i].figures[pace];
    }
    return UNIQD_OK;
}

static uniqd_status time_crowds(struct trial *trial, uniqd_error *err) {
    TRY(time_side(trial, OURS, err));
    TRY(time_side(trial, OWN_CONTEXT, err));
    uniqd_status status = mps_start(&trial->mps, trial->lab->daemon.folder, err);
    if (status == UNIQD_OK) status = time_side(trial, UNDER_MPS, err);
    mps_stop(&trial->mps);
    if (status != UNIQD_OK) why_no_mps = *err;
    return UNIQD_OK;
}

static uniqd_status run_crowd(struct trial *trial, enum pace_of_asking pace, struct finding *out,
                              uniqd_error *err) {
    if (rates[OWN_CONTEXT][pace] == 0) TRY(time_crowds(trial, err));
    out->ours_us = 1e6 / rates[OURS][pace];
    note_cub(out, "CUB", 1e6 / rates[OWN_CONTEXT][pace]);
    if (rates[UNDER_MPS][pace] > 0) note_cub(out, "CUB under MPS", 1e6 / rates[UNDER_MPS][pace]);
    else finding_add_peer(out, "CUB under MPS", why_no_mps.message, 0, 0);
    finding_add(out, "jobs/s", rates[OURS][pace]);
    return UNIQD_OK;
}

static uniqd_status run(struct lab *lab, size_t row, struct finding *out, uniqd_error *err) {
    struct trial trial;
    TRY(make_trial(lab, row, &trial, err));
    TRY(row < CROWD_ROWS ? run_alone(&trial, out, err)
                         : run_crowd(&trial, row - CROWD_ROWS, out, err));
    TRY(contender_describe(&trial.contender, lab, out, err));
    if (row < CROWD_ROWS || !why_no_mps.message[0])
        finding_judge(out, finding_usual_target_us(out));
    return UNIQD_OK;
}

const struct study small_study = {
    .name = "small",
    .row_count = COUNT_OF(names),
    .name_row = name_row,
    .needs_gpu = true,
    .run = run,
};
