/* How soon a new process has its first answer from the GPU, and that it holds nothing there. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "tests/bench/contender.h"
#include "tests/bench/crowd.h"
#include "tests/bench/timing.h"

enum { LENGTH = 8192, SPACING = 8, PROCESSES = 11, PAUSE_US = 5000, TARGET_US = 2000 };

struct news {
    double connect_us, answer_us;
    unsigned driver_mappings;
};

/* A process can have GPU memory only through NVIDIA's driver, which maps its library and devices.
 */
static uniqd_status count_driver_mappings(unsigned *out, uniqd_error *err) {
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot list the mappings");
    for (char line[1024]; fgets(line, sizeof line, maps);)
        *out += strstr(line, "/dev/nvidia") || strstr(line, "/libcuda.so");
    fclose(maps);
    return UNIQD_OK;
}

static struct contender make_contender(void) {
    static int32_t values[LENGTH];
    for (int i = 0; i < LENGTH; i++) values[i] = i % SPACING;
    return (struct contender){
        {.call = CALL_COUNT, .job = count_of_value(UNIQD_VIEW(values, LENGTH), 1)},
        .expected = LENGTH / SPACING};
}

uniqd_status be_newcomer(const char *address, uniqd_error *err) {
    struct contender contender = make_contender();
    const uniqd_options options = {.size = sizeof options,
                                   .address = address,
                                   .on = UNIQD_ON_GPU,
                                   .timeout_us = JOB_TIMEOUT_US};
    struct news news = {0};
    const uint64_t start = now_us();
    TRY(uniqd_connect(&options, &contender.client, err));
    news.connect_us = (double)(now_us() - start);
    uniqd_status status = contender_ask(&contender, err);
    news.answer_us = (double)(now_us() - start);
    if (status == UNIQD_OK) status = count_driver_mappings(&news.driver_mappings, err);
    if (status == UNIQD_OK) fwrite(&news, sizeof news, 1, stdout);
    uniqd_close(contender.client);
    return status;
}

static uniqd_status hear_from_newcomer(const struct lab *lab, struct news *out, uniqd_error *err) {
    int ends[2];
    if (pipe(ends) != 0) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot make a pipe");
    const pid_t pid = fork();
    if (pid == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execl("/proc/self/exe", "uniqd-bench", NEWCOMER_OPTION, lab->daemon.addresses[OVER_UNIX],
              NULL);
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    const bool heard = read(ends[0], out, sizeof *out) == sizeof *out;
    close(ends[0]);
    if (pid > 0) waitpid(pid, NULL, 0);
    return heard ? UNIQD_OK : error_set(err, UNIQD_E_LOST, "the new process got no answer");
}

/* With a context of its own to make. */
static uniqd_status time_cub(struct seat *seat, const void *lab, uniqd_error *err) {
    struct contender contender = make_contender();
    const uint64_t start = now_us();
    TRY(contender_join_cub(&contender, lab, err));
    TRY(contender_ask(&contender, err));
    seat->figures[0] = (double)(now_us() - start);
    return UNIQD_OK;
}

static void name_row(size_t row, char *out, size_t size) { snprintf(out, size, "count/32KiB"); }

static uniqd_status run(struct lab *lab, size_t row, struct finding *out, uniqd_error *err) {
    double connect_us[PROCESSES], answer_us[PROCESSES];
    unsigned driver_mappings = 0;
    for (int i = 0; i < PROCESSES; i++) {
        struct news news;
        usleep(PAUSE_US); /* so that the daemon is asleep */
        TRY(hear_from_newcomer(lab, &news, err));
        connect_us[i] = news.connect_us;
        answer_us[i] = news.answer_us;
        driver_mappings += news.driver_mappings;
    }
    const double daemons_first_us = answer_us[0];
    out->ours_us = quantile(answer_us, PROCESSES, 0.5);
    finding_add(out, "connect_us", quantile(connect_us, PROCESSES, 0.5));
    finding_add(out, "daemons_first_us", daemons_first_us);
    finding_add(out, "driver_mappings", driver_mappings);
    finding_judge(out, TARGET_US);
    if (driver_mappings) out->verdict = TARGET_MISSED;
    struct seat cub;
    TRY(crowd_run(1, time_cub, lab, &cub, err));
    note_cub(out, "CUB", cub.figures[0]);
    const struct contender contender = make_contender();
    return contender_describe(&contender, lab, out, err);
}

const struct study newcomer_study = {
    .name = "newcomer",
    .row_count = 1,
    .name_row = name_row,
    .needs_gpu = true,
    .run = run,
};
