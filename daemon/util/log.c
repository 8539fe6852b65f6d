#include "daemon/util/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "proto/util/base.h"

enum { MAX_LINE = 1024, MAX_FORMATS = 64, BURST = 20, WINDOW_US = 10 * 1000 * 1000 };

/* The lines of one format. */
static struct rate_limit {
    const char *format;
    uint64_t window_ends_us;
    unsigned long written, left_out;
} rate_limits[MAX_FORMATS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The variable is inherited by processes whose output goes elsewhere; see systemd.exec(5). */
static bool goes_to_journal(void) {
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat file;
    if (!journal || fstat(fileno(stderr), &file) != 0) return false;
    char own[48];
    snprintf(own, sizeof own, "%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
    return strcmp(journal, own) == 0;
}

/* The journal adds the time and the program's name. */
static void write_line(int priority, const char *text) {
    char escaped[4 * MAX_LINE], *end = escaped;
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c >= ' ' && *c <= '~') *end++ = (char)*c;
        else end += sprintf(end, "\\x%02x", *c);
    }
    *end = '\0';
    if (goes_to_journal()) fprintf(stderr, "<%d>%s\n", priority, escaped);
    else fprintf(stderr, "uniqd: %s\n", escaped);
}

static void report_left_out(struct rate_limit *limit) {
    if (!limit->left_out) return;
    char line[MAX_LINE];
    snprintf(line, sizeof line, "left out %lu lines of the form \"%s\"", limit->left_out,
             limit->format);
    write_line(LOG_NOTICE, line);
    limit->left_out = 0;
}

static bool is_within_rate(const char *format) {
    struct rate_limit *limit = rate_limits;
    while (limit < rate_limits + MAX_FORMATS - 1 && limit->format && limit->format != format)
        limit++;
    limit->format = format;
    if (now_us() >= limit->window_ends_us) {
        report_left_out(limit);
        *limit = (struct rate_limit){.format = format, .window_ends_us = deadline_after(WINDOW_US)};
    }
    const bool is_within = limit->written < BURST;
    ++*(is_within ? &limit->written : &limit->left_out);
    return is_within;
}

void log_at(int priority, const char *format, ...) {
    char line[MAX_LINE];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args); // NOLINT(clang-analyzer-valist.Uninitialized)
    va_end(args);
    pthread_mutex_lock(&lock);
    if (is_within_rate(format)) write_line(priority, line);
    pthread_mutex_unlock(&lock);
}

void log_flush(void) {
    pthread_mutex_lock(&lock);
    for (struct rate_limit *limit = rate_limits; limit < rate_limits + MAX_FORMATS; limit++)
        report_left_out(limit);
    pthread_mutex_unlock(&lock);
}
