#include "tests/bench/study.h"

#include <inttypes.h>
#include <unistd.h>

#include "proto/base.h"
#include "proto/error.h"
#include "tests/bench/timing.h"

enum {
    MAX_STUDY_ROWS = 128,
    NAME_BYTES = 64,
    SMALL_LENGTH = 8192,
    SMALL_PAUSE_US = 200,
    MAX_SMALL_JOBS = 8192,
};

/* The stream study leaves a CUDA context in this process, so it is the last. */
static const struct study *const studies[] = {&small_study, &pass_study,  &newcomer_study,
                                              &auto_study,  &share_study, &training_study,
                                              &stream_study};

static struct chosen {
    char name[NAME_BYTES];
    const struct study *study;
    size_t row;
} chosen[MAX_STUDY_ROWS];
static size_t chosen_count;

size_t studies_select(bool (*passes)(const char *name, const void *context), const void *context) {
    for (size_t i = 0; i < COUNT_OF(studies); i++) {
        for (size_t row = 0; row < studies[i]->row_count; row++) {
            struct chosen *next = &chosen[chosen_count];
            *next = (struct chosen){.study = studies[i], .row = row};
            const int used = snprintf(next->name, NAME_BYTES, "%s/", studies[i]->name);
            studies[i]->name_row(row, next->name + used, NAME_BYTES - used);
            chosen_count += passes(next->name, context);
        }
    }
    return chosen_count;
}

void studies_list(void) {
    for (size_t i = 0; i < chosen_count; i++) puts(chosen[i].name);
}

uniqd_status lab_start_daemon(struct lab *lab, uint64_t gpu_cap, uniqd_error *err) {
    lab->daemon = (struct private_daemon){.gpu_cap = gpu_cap};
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

uniqd_array arena_part(uniqd_array arena, unsigned nth, uint64_t part_bytes, uniqd_type type) {
    if (arena.data) arena.data = (char *)arena.data + nth * part_bytes;
    else arena.offset += nth * part_bytes;
    arena.type = type;
    arena.length = part_bytes / uniqd_type_size(type);
    return arena;
}

uniqd_status time_small_jobs(const struct lab *lab, uint64_t duration_us, struct finding *out,
                             double *p99_us, uniqd_error *err) {
    static int32_t values[SMALL_LENGTH];
    static double times[MAX_SMALL_JOBS];
    uniqd_job job =
        UNIQD_JOB(.operation = UNIQD_OP_COUNT, .input = UNIQD_VIEW(values, SMALL_LENGTH),
                  .predicate = uniqd_compare(UNIQD_LT, uniqd_int(VALUE_COUNT / 2)));
    uniqd_result expected, result;
    data_fill(&job.input, (struct pattern){.run_length = 1}, lab->settings->seed);
    TRY(lab_run(lab, job, UNIQD_ON_CALLER, &expected, err));
    TRY(uniqd_upload(lab->client, job.input, UNIQD_ON_GPU, &job.input, err));
    TRY(lab_run(lab, job, UNIQD_ON_GPU, &result, err)); /* loads the kernel */

    size_t count = 0;
    const uint64_t end = deadline_after(duration_us);
    do {
        usleep(SMALL_PAUSE_US);
        const uint64_t start = now_us();
        TRY(lab_run(lab, job, UNIQD_ON_GPU, &result, err));
        times[count++] = (double)(now_us() - start);
        if (result.count != expected.count)
            error_format(&out->wrong, "a small job counted %" PRIu64 ", not %" PRIu64, result.count,
                         expected.count);
    } while (count < MAX_SMALL_JOBS && now_us() < end);

    *p99_us = quantile(times, count, 0.99);
    finding_add(out, "p50_us", quantile(times, count, 0.5));
    finding_add(out, "p99_us", *p99_us);
    finding_add(out, "max_us", quantile(times, count, 1));
    finding_add(out, "small_jobs", (double)count);
    return uniqd_free(lab->client, job.input, err);
}

/* UNIQD_E_UNAVAILABLE from a daemon that runs means that the study cannot be made here. */
static uniqd_status open_lab(struct lab *lab, const struct study *study, uniqd_error *err) {
    TRY(lab_start_daemon(lab, study->gpu_cap ? study->gpu_cap(lab->settings) : 0, err));
    if (study->needs_gpu && !lab->card)
        return error_set(err, UNIQD_E_UNAVAILABLE, "%s", lab->report.no_gpu_reason);
    return study->prepare ? study->prepare(lab, err) : UNIQD_OK;
}

static void run_study(const struct settings *settings, const struct study *study,
                      struct report *report) {
    struct lab lab = {.settings = settings};
    uniqd_status opened = UNIQD_OK;
    uniqd_error err;
    for (size_t i = 0, done = 0; i < chosen_count && !interrupted; i++) {
        if (chosen[i].study != study) continue;
        if (!done++) opened = open_lab(&lab, study, &err);
        if (opened == UNIQD_E_UNAVAILABLE && lab.client) {
            fprintf(stderr, "uniqd-bench: skipping the %s rows: %s\n", study->name, err.message);
            break;
        }
        if (done == 1) report_study_heading(report, study->name, lab.card, settings->seed);
        struct finding finding = {.verdict = NO_TARGET};
        const uniqd_status status =
            opened == UNIQD_OK ? study->run(&lab, chosen[i].row, &finding, &err) : opened;
        if (!interrupted)
            report_finding(report, chosen[i].name, &finding, status == UNIQD_OK ? NULL : &err);
    }
    torch_stop(&lab.torch);
    lab_stop_daemon(&lab);
}

void studies_run(const struct settings *settings, struct report *report) {
    if (chosen_count && settings->address) {
        fputs("uniqd-bench: skipping the studies: they need a private daemon\n", stderr);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(studies); i++) run_study(settings, studies[i], report);
}
