/* Going down a table's rows, checking each, and handing its cells to the columns being filled. */
#pragma once

#include "client/cli/table/filling.h"
#include "client/cli/table/source.h"

struct walk {
    const struct table *table;
    struct lines lines;
    struct filling *fillings;
    unsigned count;

    /* What the rows so far leave open. */
    struct pending {
        uint64_t empty_rows, first_empty_line;
        uint64_t rows_of_totals, last_totals_line; /* the line is 0 once another row follows */
    } pending;
};

/* With zeroed fillings. The caller ends it with walk_close(), also after a failure. */
uniqd_status walk_open(struct walk *walk, const struct table *table, unsigned count,
                       uniqd_error *err);
void walk_close(struct walk *walk);

/* Takes rows from lines.next until that is at or past stop, for the fillings that are not done. */
uniqd_status walk_to(struct walk *walk, const char *stop, uniqd_error *err);

/* At the end of the table. */
uniqd_status walk_check_footer(const struct walk *walk, uniqd_error *err);
