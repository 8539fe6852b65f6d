#include "daemon/util/metrics.h"

#include <inttypes.h>

struct sample_value {
    char text[32];
};

static struct sample_value whole(uint64_t value) {
    struct sample_value number;
    snprintf(number.text, sizeof number.text, "%" PRIu64, value);
    return number;
}

static struct sample_value seconds(uint64_t us) {
    struct sample_value number;
    snprintf(number.text, sizeof number.text, "%" PRIu64 ".%06" PRIu64, us / 1000000, us % 1000000);
    return number;
}

/* The format takes UTF-8 and has no escape for a byte, so all but printable ASCII becomes '?'. */
static void write_label(FILE *file, char before, const char *name, const char *value) {
    fprintf(file, "%c%s=\"", before, name);
    for (; *value; value++) {
        if (*value == '"' || *value == '\\') fputc('\\', file);
        fputc(*value >= ' ' && *value <= '~' ? *value : '?', file);
    }
    fputc('"', file);
}

static void write_sample(struct exposition *out, const char *suffix, const char *const *labels,
                         const char *bound, struct sample_value value) {
    fprintf(out->file, "uniqd_%s%s", out->family, suffix);
    char before = '{';
    for (; labels && *labels; labels += 2, before = ',')
        write_label(out->file, before, labels[0], labels[1]);
    if (bound) write_label(out->file, before, "le", bound);
    fprintf(out->file, "%s %s\n", bound || before == ',' ? "}" : "", value.text);
}

void expose_family(struct exposition *out, const char *name, const char *type, const char *help) {
    out->family = name;
    fprintf(out->file, "# HELP uniqd_%s %s\n# TYPE uniqd_%s %s\n", name, help, name, type);
}

void expose_number(struct exposition *out, const char *const *labels, uint64_t value) {
    write_sample(out, "", labels, NULL, whole(value));
}

void expose_seconds(struct exposition *out, const char *const *labels, uint64_t us) {
    write_sample(out, "", labels, NULL, seconds(us));
}

void expose_histogram(struct exposition *out, const char *const *labels,
                      const struct histogram *histogram) {
    uint64_t count = 0;
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        const struct sample_value bound = seconds(histogram_bound_us(bucket));
        count += histogram->buckets[bucket];
        write_sample(out, "_bucket", labels, bucket + 1 < HISTOGRAM_BUCKETS ? bound.text : "+Inf",
                     whole(count));
    }
    write_sample(out, "_sum", labels, NULL, seconds(histogram->sum_us));
    write_sample(out, "_count", labels, NULL, whole(count));
}
