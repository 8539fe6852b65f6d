/* Cutting text into rows of cells, without the blanks around them. */
#pragma once

#include <csv.h>

#include "client/cli/table/cell.h"

enum { MAX_COLUMNS = 16384, MAX_ROW_BYTES = 16 << 20 };

/* What is left of a text, and the number of the line that it starts. */
struct place {
    const char *at, *end;
    uint64_t line;
};

struct row {
    const char *start;
    uint64_t line;
    unsigned count; /* 0 at the end of the text */
    bool has_quotes;
    struct cell *cells; /* they last until the next row is read */
};

struct lines {
    struct place next;
    char separator; /* ' ' for runs of blanks, and '\n' for none */
    struct row row;

    struct csv_parser parser;
    char *unquoted; /* the cells of a row that has quotes */
    size_t unquoted_bytes;
    bool row_ended;
    bool lacked_memory; /* ever, for those who only try a row and ignore the error */
};

/* The caller ends it with lines_close(), also after a failure. */
uniqd_status lines_open(struct lines *lines, uniqd_error *err);
void lines_close(struct lines *lines);

/* Reads lines->row from lines->next, passing over blank lines. */
uniqd_status lines_read(struct lines *lines, uniqd_error *err);

static inline struct place lines_row_place(const struct lines *lines) {
    return (struct place){lines->row.start, lines->next.end, lines->row.line};
}

/* Moves past one line, whatever its quotes, and returns it; at most MAX_ROW_BYTES of it. */
struct cell place_take_line(struct place *place);

/* The number of cells up to the last that is not empty. */
static inline unsigned row_filled(const struct row *row) {
    unsigned filled = row->count;
    while (filled && !cell_bytes(row->cells[filled - 1])) filled--;
    return filled;
}
