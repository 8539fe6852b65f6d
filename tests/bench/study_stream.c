/* Pinned shared arrays four times the GPU's cap, against a plain copy from pinned memory. */
#include <inttypes.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/floor.h"
#include "tests/bench/parallel.h"
#include "tests/bench/study.h"
#include "tests/bench/timing.h"

#define MIN_RATIO 0.9

enum { INPUT, SECOND, PARTS };

static const struct {
    const char *name;
    uniqd_operation operation;
    unsigned run_length;
} rows[] = {
    {"count", UNIQD_OP_COUNT, 1},
    {"equal", UNIQD_OP_EQUAL, 1},
    {"unique/runs64", UNIQD_OP_UNIQUE, 64},
    {"unique/runs2", UNIQD_OP_UNIQUE, 2},
};

static void name_row(size_t row, char *out, size_t size) {
    snprintf(out, size, "%s", rows[row].name);
}

static uint64_t gpu_cap(const struct settings *settings) { return settings->large_bytes / 4; }

static uint64_t part_bytes(const struct lab *lab) {
    return round_up(lab->settings->large_bytes, sizeof(int32_t));
}

static uniqd_status prepare(struct lab *lab, uniqd_error *err) {
    struct peer_gpu gpu;
    TRY(peer_gpu_open(lab->card->gpu, 0, &gpu, err));
    TRY(time_upload(lab->settings, gpu.device, gpu_cap(lab->settings), &lab->baseline, err));
    return uniqd_alloc_shared(lab->client, UNIQD_U8, PARTS * part_bytes(lab), &lab->shared, err);
}

struct trial {
    const struct lab *lab;
    uniqd_job job;
    uniqd_result expected;
    struct finding *finding;
};

static uniqd_status run_trial(void *context, uniqd_error *err) {
    const struct trial *trial = context;
    const uniqd_result *want = &trial->expected;
    uniqd_result got;
    TRY(lab_run(trial->lab, trial->job, UNIQD_ON_GPU, &got, err));
    trial->finding->ran_on = got.ran_on;
    if (got.count != want->count || got.index != want->index || got.equal != want->equal)
        error_format(&trial->finding->wrong,
                     "count %" PRIu64 " and index %" PRIu64 ", not %" PRIu64 " and %" PRIu64,
                     got.count, got.index, want->count, want->index);
    return UNIQD_OK;
}

static uniqd_job make_job(const struct lab *lab, size_t row) {
    const uniqd_array input = arena_part(lab->shared, INPUT, part_bytes(lab), UNIQD_I32);
    const uniqd_array second = arena_part(lab->shared, SECOND, part_bytes(lab), UNIQD_I32);
    uniqd_job job = uniqd_make_job(rows[row].operation, input);
    data_fill(&input, (struct pattern){.run_length = rows[row].run_length}, lab->settings->seed);
    host_device.copy(second.data, input.data, part_bytes(lab), NULL);
    if (job.operation == UNIQD_OP_COUNT) job.predicate = uniqd_compare(UNIQD_EQ, uniqd_int(7));
    if (job.operation == UNIQD_OP_UNIQUE) job.output = second;
    if (job.operation == UNIQD_OP_EQUAL) {
        data_set(&second, second.length - 1, ABSENT_VALUE);
        job.other = second;
    }
    return job;
}

/* room is for the output of the same job in the caller. */
static uniqd_status time_row(const struct lab *lab, size_t row, void *room, struct finding *out,
                             uniqd_error *err) {
    struct trial trial = {lab, make_job(lab, row), .finding = out};
    uniqd_job reference = trial.job;
    if (reference.output.type) reference.output.data = room;
    TRY(lab_run(lab, reference, UNIQD_ON_CALLER, &trial.expected, err));
    const struct experiment experiment = {.step = run_trial, .context = &trial};
    TRY(time_median(&experiment, lab->settings->repetitions, &out->ours_us, err));
    if (reference.output.type &&
        !parallel_equal(trial.job.output.data, room, trial.expected.count * sizeof(int32_t)))
        error_format(&out->wrong, "the output differs from the CPU's");

    const double bytes = (double)(trial.job.other.type ? 2 : 1) * (double)part_bytes(lab);
    out->floor_us = bytes / lab->baseline;
    out->writes = trial.job.output.type;
    finding_add(out, "cap_MiB", (double)lab->card->memory_limit / MIB);
    finding_add(out, "input_GB/s", bytes / out->ours_us / 1e3);
    finding_judge(out, out->floor_us / MIN_RATIO);
    return UNIQD_OK;
}

static uniqd_status run(struct lab *lab, size_t row, struct finding *out, uniqd_error *err) {
    void *room;
    TRY(host_device.allocate(part_bytes(lab), &room, err));
    const uniqd_status status = time_row(lab, row, room, out, err);
    host_device.release(room, part_bytes(lab));
    return status;
}

const struct study stream_study = {
    .name = "stream",
    .row_count = COUNT_OF(rows),
    .name_row = name_row,
    .needs_gpu = true,
    .gpu_cap = gpu_cap,
    .prepare = prepare,
    .run = run,
};
