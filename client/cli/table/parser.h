/* The row parser: checks each row, and hands its cells to the column builders. */
#pragma once

#include "client/cli/table/builder.h"
#include "client/cli/table/dialect.h"

struct text_table {
    struct mapping text;
    struct dialect dialect;
    char decimal; /* 0 unless the user chose one */
    char **names;
};

struct row_parser {
    const struct text_table *table;
    struct tokenizer tokenizer;
    struct column_builder *builders;
    unsigned count;

    /* State that depends on the rows still to come. */
    struct pending_rows {
        uint64_t empty_rows, first_empty_line;
        uint64_t rows_of_totals, last_totals_line; /* the line is 0 once another row follows */
    } pending;
};

/* With zeroed builders. The caller ends it with parser_close(), also after a failure. */
uniqd_status parser_open(struct row_parser *parser, const struct text_table *table, unsigned count,
                         uniqd_error *err);
void parser_close(struct row_parser *parser);

/* Parses rows until tokenizer.next is at or past stop, into the builders that are not done. */
uniqd_status parse_until(struct row_parser *parser, const char *stop, uniqd_error *err);

/* At the end of the table. */
uniqd_status parser_check_footer(const struct row_parser *parser, uniqd_error *err);
