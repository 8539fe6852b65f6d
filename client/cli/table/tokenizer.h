/* The tokenizer: splits one row into cells, which stay in the table's text. */
#pragma once

#include "client/cli/table/options.h"
#include "client/files/util/cell.h"

enum { MAX_COLUMNS = 16384, MAX_ROW_BYTES = 16 << 20 };

struct separator {
    char text[MAX_SEPARATOR_BYTES + 1]; /* as in table_options */
    bool takes_blanks;                  /* those after it are no part of the next cell */
    bool ignores_quotes;                /* it separates within them too, and they are text */
};

struct table_row {
    const char *start, *next;
    unsigned count;  /* it may exceed the MAX_COLUMNS that are kept */
    unsigned filled; /* cells up to the last that is not empty */
    bool has_quotes, has_stray_quote;
    struct row_cell {
        struct cell cell;
        bool is_quoted; /* the cell is what lies within the quotes, where "" stands for " */
    } cells[MAX_COLUMNS];
};

/* Returns NULL, or what is wrong with the row, in words that follow "line 7". */
const char *row_split(const struct separator *separator, const char *start, const char *end,
                      struct table_row *out);

static inline bool row_is_blank(const struct table_row *row) {
    return row->count == 1 && !row->filled && !row->cells[0].is_quoted;
}

static inline bool ends_line(char c) { return c == '\n' || c == '\r'; }

static inline struct cell past_byte_order_mark(struct cell text) {
    if (cell_bytes(text) >= 3 && memcmp(text.start, "\xef\xbb\xbf", 3) == 0) text.start += 3;
    return text;
}

/* Moves past one line, whatever its quotes, and returns it. */
struct cell take_line(struct cell *text);

/* Copies a quoted cell with one quote for each two, and returns the end of the copy. */
char *unescape(struct cell cell, char *to);
