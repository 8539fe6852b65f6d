#include "client/cli/table/walk.h"

#include <stdlib.h>

static const char *const totals[] = {"total", "totals", "total:", "grand total", "sum", NULL};

uniqd_status walk_open(struct walk *walk, const struct table *table, unsigned count,
                       uniqd_error *err) {
    *walk = (struct walk){.table = table};
    TRY(lines_open(&walk->lines, err));
    walk->lines.separator = table->outline.separator;
    walk->fillings = calloc(count, sizeof *walk->fillings);
    if (!walk->fillings) return error_set(err, UNIQD_E_NOMEM, "no memory for its columns");
    walk->count = count;
    return UNIQD_OK;
}

void walk_close(struct walk *walk) {
    for (unsigned i = 0; i < walk->count; i++) filling_release(&walk->fillings[i]);
    free(walk->fillings);
    lines_close(&walk->lines);
}

static bool repeats_header(const struct table *table, const struct row *row) {
    if (table->outline.width == 1 || !table->outline.header.at) return false;
    if (!cell_bytes(row->cells[0]) || *row->cells[0].start != *table->names[0]) return false;
    for (unsigned i = 0; i < table->outline.width; i++)
        if (!cell_is(row->cells[i], table->names[i])) return false;
    return true;
}

static uniqd_status check_row(const struct table *table, const struct row *row, unsigned filled,
                              uniqd_error *err) {
    const struct outline *outline = &table->outline;
    if (row->count != outline->cells || filled > outline->width) {
        struct place place = {row->start, outline->data.end, row->line};
        const bool count_differs = row->count != outline->cells;
        return error_at(err, row->line, " has %s where the table has %u: %s",
                        text_counted(count_differs ? row->count : filled, "cell").text,
                        count_differs ? outline->cells : outline->width,
                        cell_quoted(place_take_line(&place)).text);
    }
    if (repeats_header(table, row)) return error_at(err, row->line, " repeats the header");
    return UNIQD_OK;
}

static uniqd_status add_empty_rows(struct walk *walk, uniqd_error *err) {
    static const char nothing[] = "";
    for (; walk->pending.empty_rows; walk->pending.empty_rows--)
        for (struct filling *to = walk->fillings; to < walk->fillings + walk->count; to++)
            if (!to->is_done)
                TRY(filling_add(to, (struct cell){nothing, nothing}, walk->pending.first_empty_line,
                                err));
    return UNIQD_OK;
}

static bool holds_totals(const struct row *row) {
    if (row->count == 1) return false;
    const struct cell *first = row->cells;
    while (!cell_bytes(*first)) first++;
    return is_letter(*first->start) && cell_is_among(*first, totals);
}

uniqd_status walk_to(struct walk *walk, const char *stop, uniqd_error *err) {
    const struct row *row = &walk->lines.row;
    struct pending *pending = &walk->pending;
    while (walk->lines.next.at < stop) {
        TRY(lines_read(&walk->lines, err));
        if (!row->count) break;
        const unsigned filled = row_filled(row);
        /* A spreadsheet leaves bare separators below a table, so they count only if data follows.
         */
        if (!filled && row->count > 1) {
            if (row->count == walk->table->outline.cells && !pending->empty_rows++)
                pending->first_empty_line = row->line;
            continue;
        }
        TRY(check_row(walk->table, row, filled, err));
        if (pending->empty_rows) TRY(add_empty_rows(walk, err));
        pending->last_totals_line = holds_totals(row) ? row->line : 0;
        pending->rows_of_totals += pending->last_totals_line != 0;
        for (struct filling *to = walk->fillings; to < walk->fillings + walk->count; to++)
            if (!to->is_done) TRY(filling_add(to, row->cells[to->index], row->line, err));
    }
    return UNIQD_OK;
}

uniqd_status walk_check_footer(const struct walk *walk, uniqd_error *err) {
    /* Total is a category where several rows have it. */
    if (!walk->pending.last_totals_line || walk->pending.rows_of_totals > 1) return UNIQD_OK;
    return error_at(err, walk->pending.last_totals_line,
                    " is a row of totals, not of data; remove it");
}
