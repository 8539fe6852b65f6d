#include "client/cli/table/parser.h"

#include <stdlib.h>

static const char *const totals[] = {"total", "totals", "total:", "grand total", "sum", NULL};

uniqd_status parser_open(struct row_parser *parser, const struct text_table *table, unsigned count,
                         uniqd_error *err) {
    *parser = (struct row_parser){.table = table};
    TRY(tokenizer_open(&parser->tokenizer, err));
    parser->tokenizer.separator = table->dialect.separator;
    parser->builders = calloc(count, sizeof *parser->builders);
    if (!parser->builders) return error_set(err, UNIQD_E_NOMEM, "no memory for its columns");
    parser->count = count;
    return UNIQD_OK;
}

void parser_close(struct row_parser *parser) {
    for (unsigned i = 0; i < parser->count; i++) builder_release(&parser->builders[i]);
    free(parser->builders);
    tokenizer_close(&parser->tokenizer);
}

static bool repeats_header(const struct text_table *table, const struct table_row *row) {
    if (table->dialect.width == 1 || !table->dialect.header.at) return false;
    if (!cell_bytes(row->cells[0]) || *row->cells[0].start != *table->names[0]) return false;
    for (unsigned i = 0; i < table->dialect.width; i++)
        if (!cell_is(row->cells[i], table->names[i])) return false;
    return true;
}

static uniqd_status check_row(const struct text_table *table, const struct table_row *row,
                              unsigned filled, uniqd_error *err) {
    const struct dialect *dialect = &table->dialect;
    if (row->count != dialect->cells || filled > dialect->width) {
        struct text_cursor cursor = {row->start, dialect->data.end, row->line};
        const bool count_differs = row->count != dialect->cells;
        return error_at(err, row->line, " has %s where the table has %u: %s",
                        text_counted(count_differs ? row->count : filled, "cell").text,
                        count_differs ? dialect->cells : dialect->width,
                        cell_quoted(cursor_take_line(&cursor)).text);
    }
    if (repeats_header(table, row)) return error_at(err, row->line, " repeats the header");
    return UNIQD_OK;
}

static uniqd_status add_empty_rows(struct row_parser *parser, uniqd_error *err) {
    static const char nothing[] = "";
    for (; parser->pending.empty_rows; parser->pending.empty_rows--)
        for (struct column_builder *to = parser->builders; to < parser->builders + parser->count;
             to++)
            if (!to->is_done)
                TRY(builder_add(to, (struct cell){nothing, nothing},
                                parser->pending.first_empty_line, err));
    return UNIQD_OK;
}

static bool holds_totals(const struct table_row *row) {
    if (row->count == 1) return false;
    const struct cell *first = row->cells;
    while (!cell_bytes(*first)) first++;
    return is_letter(*first->start) && cell_is_among(*first, totals);
}

uniqd_status parse_until(struct row_parser *parser, const char *stop, uniqd_error *err) {
    const struct table_row *row = &parser->tokenizer.row;
    struct pending_rows *pending = &parser->pending;
    while (parser->tokenizer.next.at < stop) {
        TRY(tokenizer_next_row(&parser->tokenizer, err));
        if (!row->count) break;
        const unsigned filled = row_filled(row);
        /* Spreadsheets leave bare separators below a table: they count only if data follows. */
        if (!filled && row->count > 1) {
            if (row->count == parser->table->dialect.cells && !pending->empty_rows++)
                pending->first_empty_line = row->line;
            continue;
        }
        TRY(check_row(parser->table, row, filled, err));
        if (pending->empty_rows) TRY(add_empty_rows(parser, err));
        pending->last_totals_line = holds_totals(row) ? row->line : 0;
        pending->rows_of_totals += pending->last_totals_line != 0;
        for (struct column_builder *to = parser->builders; to < parser->builders + parser->count;
             to++)
            if (!to->is_done) TRY(builder_add(to, row->cells[to->index], row->line, err));
    }
    return UNIQD_OK;
}

uniqd_status parser_check_footer(const struct row_parser *parser, uniqd_error *err) {
    /* Total is a category where several rows have it. */
    if (!parser->pending.last_totals_line || parser->pending.rows_of_totals > 1) return UNIQD_OK;
    return error_at(err, parser->pending.last_totals_line,
                    " is a row of totals, not of data; remove it");
}
