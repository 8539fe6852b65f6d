#include "tests/bench/study.h"

#include <assert.h>
#include <inttypes.h>
#include <unistd.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/crowd.h"
#include "tests/bench/floor.h"
#include "tests/bench/timing.h"

enum { SMALL_LENGTH = 8192, SMALL_PAUSE_US = 200, MAX_SMALL_JOBS = 8192 };

/* The stream study leaves a CUDA context in this process, so it is the last. */
static const struct study *const studies[] = {&small_study,    &pass_study,  &newcomer_study,
                                              &auto_study,     &share_study, &fair_study,
                                              &training_study, &scale_study, &stream_study};

size_t studies_list(struct study_row *rows) {
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(studies); i++) {
        for (size_t index = 0; index < studies[i]->row_count; index++) {
            assert(count < MAX_STUDY_ROWS);
            struct study_row *row = &rows[count++];
            *row = (struct study_row){.study = studies[i], .index = index};
            const int used = snprintf(row->name, sizeof row->name, "%s/", studies[i]->name);
            studies[i]->name_row(index, row->name + used, sizeof row->name - used);
        }
    }
    return count;
}

uniqd_status lab_start_daemon(struct lab *lab, struct daemon_limits limits, uniqd_error *err) {
    lab->daemon = (struct private_daemon){.limits = limits};
    TRY(private_daemon_start(&lab->daemon, lab->settings->daemon, err));
    const uniqd_options options = {.size = sizeof options,
                                   .address = lab->daemon.addresses[OVER_UNIX],
                                   .timeout_us = JOB_TIMEOUT_US};
    TRY(uniqd_connect(&options, &lab->client, err));
    TRY(uniqd_get_report(lab->client, &lab->report, err));
    lab->card = first_card(&lab->report);
    return UNIQD_OK;
}

void lab_stop_daemon(struct lab *lab) {
    uniqd_close(lab->client);
    private_daemon_stop(&lab->daemon);
    lab->client = NULL;
    lab->daemon = (struct private_daemon){0};
}

uniqd_status lab_run(const struct lab *lab, uniqd_job job, uniqd_place on, uniqd_result *out,
                     uniqd_error *err) {
    job.on = on;
    return uniqd_run(lab->client, &job, out, err);
}

struct copying {
    const struct lab *lab;
    uniqd_place place;
};

static uniqd_status time_copy_there(struct seat *seat, const void *context, uniqd_error *err) {
    const struct copying *copying = context;
    const struct settings *settings = copying->lab->settings;
    if (copying->place != UNIQD_ON_GPU)
        return time_copy(settings, &host_device, large_bytes_on_cpu(settings->large_bytes),
                         seat->figures, err);
    struct peer_gpu gpu;
    TRY(peer_gpu_open(copying->lab->card->gpu, 0, &gpu, err));
    return time_copy(settings, gpu.device, settings->large_bytes, seat->figures, err);
}

/* Timed once, in a process of its own, which leaves this one free to fork. */
static uniqd_status find_copy_speed(const struct lab *lab, uniqd_place place, double *out,
                                    uniqd_error *err) {
    static struct seat on_gpu, on_cpu;
    struct seat *seat = place == UNIQD_ON_GPU ? &on_gpu : &on_cpu;
    if (seat->figures[0] == 0)
        TRY(crowd_run(1, time_copy_there, &(struct copying){lab, place}, seat, err));
    *out = seat->figures[0];
    return UNIQD_OK;
}

uniqd_status lab_find_floor(const struct lab *lab, uniqd_place place, uint64_t bytes,
                            struct finding *out, uniqd_error *err) {
    double bytes_per_us;
    TRY(find_copy_speed(lab, place, &bytes_per_us, err));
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

uniqd_status time_small_jobs(const struct lab *lab, uniqd_place on, uint64_t duration_us,
                             struct finding *out, double *p99_us, uniqd_error *err) {
    static int32_t values[SMALL_LENGTH];
    static double times[MAX_SMALL_JOBS];
    uniqd_job job =
        UNIQD_JOB(.operation = UNIQD_OP_COUNT, .input = UNIQD_VIEW(values, SMALL_LENGTH),
                  .predicate = uniqd_compare(UNIQD_LT, uniqd_int(VALUE_COUNT / 2)));
    uniqd_result expected, result;
    data_fill(&job.input, (struct pattern){.run_length = 1}, lab->settings->seed);
    TRY(lab_run(lab, job, UNIQD_ON_CALLER, &expected, err));
    TRY(uniqd_upload(lab->client, job.input, on, &job.input, err));
    TRY(lab_run(lab, job, on, &result, err)); /* loads the kernel */

    size_t count = 0;
    const uint64_t end = deadline_after(duration_us);
    do {
        usleep(SMALL_PAUSE_US);
        const uint64_t start = now_us();
        TRY(lab_run(lab, job, on, &result, err));
        times[count++] = (double)(now_us() - start);
        if (result.count != expected.count)
            error_format(&out->wrong, "a small job counted %" PRIu64 ", not %" PRIu64, result.count,
                         expected.count);
    } while (count < MAX_SMALL_JOBS && now_us() < end);

    *p99_us = quantile(times, count, 0.99);
    out->ours_us = quantile(times, count, 0.5);
    out->ran_on = result.ran_on;
    finding_add(out, "p99_us", *p99_us);
    finding_add(out, "max_us", quantile(times, count, 1));
    finding_add(out, "small_jobs", (double)count);
    TRY(lab_find_floor(lab, on, sizeof values, out, err));
    return uniqd_free(lab->client, job.input, err);
}

static uniqd_status open_lab(struct lab *lab, uniqd_error *err) {
    const struct study *study = lab->study;
    if (lab->settings->address)
        return error_set(err, CANNOT_RUN_HERE, "they need a private daemon");
    const uint64_t cap = study->gpu_cap ? study->gpu_cap(lab->settings) : 0;
    TRY(lab_start_daemon(lab, (struct daemon_limits){.gpu_bytes = cap}, err));
    if (study->needs_gpu && !lab->card)
        return error_set(err, CANNOT_RUN_HERE, "%s", lab->report.no_gpu_reason);
    /* Now, while nothing else uses the card. */
    if (study->needs_gpu) TRY(find_copy_speed(lab, UNIQD_ON_GPU, &(double){0}, err));
    return study->prepare ? study->prepare(lab, err) : UNIQD_OK;
}

uniqd_status study_run(struct lab *lab, const struct study_row *row, struct finding *out,
                       uniqd_error *err) {
    if (lab->study != row->study) {
        lab_close(lab);
        lab->study = row->study;
        lab->status = open_lab(lab, &lab->error);
    }
    *err = lab->error;
    TRY(lab->status);
    return row->study->run(lab, row->index, out, err);
}

void lab_close(struct lab *lab) {
    lab_stop_daemon(lab);
    *lab = (struct lab){.settings = lab->settings, .python = lab->python};
}
