/* Studies: rows about the daemon as a server, which have figures of their own instead of a peer. */
#pragma once

#include "tests/bench/report.h"

/* What the rows of one study share. It starts zeroed but for its settings. */
struct lab {
    const struct settings *settings;
    struct private_daemon daemon;
    uniqd_client *client;
    uniqd_report report;
    const uniqd_device_report *card; /* the daemon's first GPU, or NULL */
    uniqd_array shared;              /* the study's, which goes with the client */
    struct torch torch;
    double baseline; /* the study's */
};

struct study {
    const char *name;
    size_t row_count;
    void (*name_row)(size_t row, char *out, size_t size);
    bool needs_gpu;
    uint64_t (*gpu_cap)(const struct settings *settings); /* may be NULL */
    uniqd_status (*prepare)(struct lab *lab, uniqd_error *err);
    uniqd_status (*run)(struct lab *lab, size_t row, struct finding *out, uniqd_error *err);
};

extern const struct study auto_study, newcomer_study, pass_study, share_study, small_study,
    stream_study, training_study;

/* The newcomer study runs this program again, with this option and an address. */
#define NEWCOMER_OPTION "--be-newcomer"
uniqd_status be_newcomer(const char *address, uniqd_error *err);

/* Chooses the rows whose names pass, and gives their number. */
size_t studies_select(bool (*passes)(const char *name, const void *context), const void *context);
void studies_list(void);
/* Before this process has used nng or CUDA, since studies fork and time a card with no context. */
void studies_run(const struct settings *settings, struct report *report);

/* Starts a daemon and connects. Stop it even if this fails; stopping twice does nothing. */
uniqd_status lab_start_daemon(struct lab *lab, uint64_t gpu_cap, uniqd_error *err);
void lab_stop_daemon(struct lab *lab);

/* Runs a job in that place. */
uniqd_status lab_run(const struct lab *lab, uniqd_job job, uniqd_place on, uniqd_result *out,
                     uniqd_error *err);

/* The nth of the equal parts of an arena of bytes, as elements of a type. */
uniqd_array arena_part(uniqd_array arena, unsigned nth, uint64_t part_bytes, uniqd_type type);

/* Counts a small array on the GPU again and again for that long, with pauses between. Adds the
 * latencies to the finding, and gives their 99th percentile. */
uniqd_status time_small_jobs(const struct lab *lab, uint64_t duration_us, struct finding *out,
                             double *p99_us, uniqd_error *err);
