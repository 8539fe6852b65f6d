/* The scanner: finds the cells of the wanted columns in a stretch of rows. */
#pragma once

#include "client/cli/table/dialect.h"

/* A cell, counted from the start of its scan. */
struct cell_span {
    uint32_t is_quoted : 1, start : 31;
    uint32_t bytes;
};

/* Rows that are read, but that a user must hear of. */
enum oddity { BLANK_LINES, SHORT_ROWS, STRAY_QUOTES, JOINED_LINES, REPEATED_HEADERS, ODDITIES };

struct odd_rows {
    uint64_t count;
    const char *first;
};

/* Zeroed at first, but for the first three. */
struct scan {
    const struct dialect *dialect;
    const unsigned *wanted;
    unsigned count;

    const char *start, *next; /* of its first row, and of the one after its last */
    uint32_t rows;
    struct cell_span *spans; /* column by column */
    size_t capacity;         /* in rows */
    bool may_have_escapes;   /* a quoted cell with "" in it */
    struct odd_rows odd[ODDITIES];
    struct table_row *row;
};

/* Replaces the scan by that of the rows that start from `start` and before `stop`. Only with err
 * does a failure cost the counting of lines. */
uniqd_status scan_rows(struct scan *scan, const char *start, const char *stop, uniqd_error *err);

void scan_release(struct scan *scan);

/* Of one of the wanted columns, a span for each row. */
static inline struct cell_span *scan_column(const struct scan *scan, unsigned which) {
    return scan->spans + which * scan->capacity;
}

static inline struct cell span_cell(const char *scan_start, struct cell_span span) {
    return (struct cell){scan_start + span.start, scan_start + span.start + span.bytes};
}
