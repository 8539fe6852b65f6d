/* Dialect detection: a table's separator, header and first row, from the top of its text. */
#pragma once

#include "client/cli/table/notes.h"
#include "client/cli/table/options.h"
#include "client/cli/table/tokenizer.h"

struct dialect {
    struct cell text; /* all of it */
    struct separator separator;
    unsigned width;
    unsigned cells;     /* in most rows, with those that trailing separators add */
    struct cell header; /* starts at NULL if there is none */
    bool has_row_names; /* in a first column that the header has no cell for, as R writes it */
    const char *data;
};

/* The row is scratch memory. */
uniqd_status dialect_detect(struct cell text, const struct table_options *options,
                            struct table_row *row, struct dialect *out, struct notes *notes,
                            uniqd_error *err);
