/* The CSV tokenizer: splits text into rows of trimmed cells. */
#pragma once

#include <csv.h>

#include "client/files/util/cell.h"

enum { MAX_COLUMNS = 16384, MAX_ROW_BYTES = 16 << 20 };

/* What is left of a text, and the number of the line that it starts. */
struct text_cursor {
    const char *at, *end;
    uint64_t line;
};

struct table_row {
    const char *start;
    uint64_t line;
    unsigned count; /* 0 at the end of the text */
    bool has_quotes;
    struct cell *cells; /* they last until the next row is read */
};

struct tokenizer {
    struct text_cursor next;
    char separator; /* ' ' for runs of blanks, and '\n' for none */
    struct table_row row;

    struct csv_parser parser;
    char *unquoted; /* the cells of a row that has quotes */
    size_t unquoted_bytes;
    bool row_ended;
    bool lacked_memory; /* sticky, for callers that only try a row and ignore the error */
};

/* The caller ends it with tokenizer_close(), also after a failure. */
uniqd_status tokenizer_open(struct tokenizer *tokenizer, uniqd_error *err);
void tokenizer_close(struct tokenizer *tokenizer);

/* Reads lines->row from lines->next, passing over blank lines. */
uniqd_status tokenizer_next_row(struct tokenizer *tokenizer, uniqd_error *err);

static inline struct text_cursor tokenizer_row_start(const struct tokenizer *tokenizer) {
    return (struct text_cursor){tokenizer->row.start, tokenizer->next.end, tokenizer->row.line};
}

/* Moves past one line, whatever its quotes, and returns it; at most MAX_ROW_BYTES of it. */
struct cell cursor_take_line(struct text_cursor *cursor);

/* The number of cells up to the last that is not empty. */
static inline unsigned row_filled(const struct table_row *row) {
    unsigned filled = row->count;
    while (filled && !cell_bytes(row->cells[filled - 1])) filled--;
    return filled;
}
