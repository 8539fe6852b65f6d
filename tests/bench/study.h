/* Studies: rows about the daemon as a server, which have targets and figures of their own. */
#pragma once

#include "tests/bench/finding.h"
#include "tests/bench/rig.h"

/* What the rows of one study share. It starts zeroed but for its first two fields. */
struct lab {
    const struct settings *settings;
    struct python *python;
    const struct study *study; /* that it is open for, or NULL */
    uniqd_status status;       /* of opening it */
    uniqd_error error;
    struct private_daemon daemon;
    uniqd_client *client;
    uniqd_report report;
    const uniqd_device_report *card; /* the daemon's first GPU, or NULL */
    uniqd_array shared;              /* the study's, which goes with the client */
    double baseline;                 /* the study's */
};

struct study {
    const char *name;
    size_t row_count;
    void (*name_row)(size_t row, char *out, size_t size);
    bool needs_gpu;
    unsigned python;                                      /* the modules that it imports */
    uint64_t (*gpu_cap)(const struct settings *settings); /* may be NULL */
    uniqd_status (*prepare)(struct lab *lab, uniqd_error *err);
    uniqd_status (*run)(struct lab *lab, size_t row, struct finding *out, uniqd_error *err);
};

extern const struct study auto_study, fair_study, newcomer_study, pass_study, scale_study,
    share_study, small_study, stream_study, training_study;

/* The newcomer study runs this program again, with this option and an address. */
#define NEWCOMER_OPTION "--be-newcomer"
uniqd_status be_newcomer(const char *address, uniqd_error *err);

enum { MAX_STUDY_ROWS = 128 };

struct study_row {
    char name[64];
    const struct study *study;
    size_t index;
};

/* Fills rows, which has room for MAX_STUDY_ROWS, and returns how many there are. */
size_t studies_list(struct study_row *rows);

/* Opens the lab for the row's study, unless it is. *out starts zeroed. */
uniqd_status study_run(struct lab *lab, const struct study_row *row, struct finding *out,
                       uniqd_error *err);
void lab_close(struct lab *lab);

/* Starts a daemon and connects. Stop it even if this fails; stopping twice does nothing. */
uniqd_status lab_start_daemon(struct lab *lab, struct daemon_limits limits, uniqd_error *err);
void lab_stop_daemon(struct lab *lab);

/* Runs a job in that place. */
uniqd_status lab_run(const struct lab *lab, uniqd_job job, uniqd_place on, uniqd_result *out,
                     uniqd_error *err);

/* Sets the floor of a job that reads and writes so many bytes there. */
uniqd_status lab_find_floor(const struct lab *lab, uniqd_place place, uint64_t bytes,
                            struct finding *out, uniqd_error *err);

/* The nth of the equal parts of an arena of bytes, as elements of a type. */
uniqd_array arena_part(uniqd_array arena, unsigned nth, uint64_t part_bytes, uniqd_type type);

/* Counts a small array in that place again and again for that long, with pauses between. Their
 * median is the finding's time; it gives their 99th percentile. */
uniqd_status time_small_jobs(const struct lab *lab, uniqd_place on, uint64_t duration_us,
                             struct finding *out, double *p99_us, uniqd_error *err);
