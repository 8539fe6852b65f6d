/* Prometheus's text format, version 0.0.4. */
#pragma once

#include <stdio.h>

#include "daemon/util/metrics.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

struct exposition {
    FILE *file;
    const char *family; /* of the samples that follow, less uniqd_ */
};

/* Names and values in turn. A value may be any text. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

void expose_family(struct exposition *out, const char *name, const char *type, const char *help);
/* labels may be NULL. */
void expose_number(struct exposition *out, const char *const *labels, uint64_t value);
void expose_seconds(struct exposition *out, const char *const *labels, uint64_t us);
void expose_histogram(struct exposition *out, const char *const *labels,
                      const struct histogram *histogram);
