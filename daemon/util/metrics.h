/* What the daemon counts as it works. Only the loop touches it, and nothing in it names a user. */
#pragma once

#include "proto/model/job.h"
#include "proto/util/base.h"
#include <stdio.h>

/* Bucket k holds what took at most 2^(k+1) us, and the last what took longer than any other's. */
enum { HISTOGRAM_BUCKETS = 25 };

struct histogram {
    uint64_t buckets[HISTOGRAM_BUCKETS];
    uint64_t sum_us;
};

static inline uint64_t histogram_bound_us(unsigned bucket) { return UINT64_C(2) << bucket; }

static inline void histogram_add(struct histogram *histogram, uint64_t us) {
    const int bucket = 63 - __builtin_clzll(MAX(us, 2) - 1);
    histogram->buckets[MIN(bucket, HISTOGRAM_BUCKETS - 1)]++;
    histogram->sum_us += us;
}

#define AS_STATUS_SLOT(tag, ...) STATUS_SLOT_##tag,
#define AS_OPERATION_SLOT(tag, ...) OPERATION_SLOT_##tag,
enum { UNIQD_STATUSES(AS_STATUS_SLOT) STATUS_SLOTS };
enum { OPERATION_SLOT_NONE, UNIQD_OPERATIONS(AS_OPERATION_SLOT) OPERATION_SLOTS };

struct job_metrics {
    uint64_t outcomes[STATUS_SLOTS];
    struct histogram durations; /* of those that gave an answer */
};

struct metrics {
    struct job_metrics jobs[OPERATION_SLOTS][2]; /* on the CPU, on a GPU */
    uint64_t refusals[STATUS_SLOTS];
    struct histogram compiles;
    uint64_t connections_opened, preauth_dropped;
};

static inline void metrics_count_job(struct metrics *metrics, uniqd_operation operation,
                                     bool on_gpu, uniqd_status status, uint64_t us) {
    struct job_metrics *job = &metrics->jobs[operation][on_gpu];
    job->outcomes[status]++;
    if (status_has_result(status)) histogram_add(&job->durations, us);
}

/* Prometheus's text format. */
#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

struct exposition {
    FILE *file;
    const char *family; /* of the samples that follow, less uniqd_ */
};

/* Alternating names and values. A value may be any text. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

void expose_family(struct exposition *out, const char *name, const char *type, const char *help);
/* labels may be NULL. */
void expose_number(struct exposition *out, const char *const *labels, uint64_t value);
void expose_seconds(struct exposition *out, const char *const *labels, uint64_t us);
void expose_histogram(struct exposition *out, const char *const *labels,
                      const struct histogram *histogram);
