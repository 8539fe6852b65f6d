/* Passes over a table's rows, until each column that was asked for has its type and elements. */
#include <stdlib.h>

#include "client/cli/table/filling.h"
#include "client/cli/table/source.h"
#include "proto/base.h"
#include "proto/names.h"

/* A late cell can change the decimal mark, and the new mark the type. Nothing changes after that.
 */
enum { TRIAL_ROWS = 1000, MOST_PASSES = 3 };

static const char *const totals[] = {"total", "totals", "total:", "grand total", "sum", NULL};

struct reading {
    const struct table *table;
    struct lines lines;
    struct filling **open; /* those that this pass fills */
    unsigned open_count;
};

static uniqd_status parse_dtype(const char *dtype, struct plan *out, uniqd_error *err) {
    if (!dtype) return UNIQD_OK;
    if (strcmp(dtype, "text") == 0) out->content = CONTENT_TEXT;
    if (strcmp(dtype, "datetime") == 0) out->content = CONTENT_INSTANTS;
    for (uniqd_type type = UNIQD_BOOL; type <= UNIQD_F64; type++) {
        if (type == UNIQD_F16 || type == UNIQD_BF16) continue;
        if (strcmp(dtype, type_name(type)) != 0) continue;
        out->content = CONTENT_NUMBERS;
        out->type = type;
    }
    if (out->content) return UNIQD_OK;
    return error_set(
        err, UNIQD_E_INVALID,
        "a column's --dtype is text, datetime, bool, i8 to i64, u8 to u64, f32 or f64");
}

static bool repeats_header(const struct table *table, const struct row *row) {
    if (!cell_bytes(row->cells[0]) || *row->cells[0].start != *table->names[0]) return false;
    for (unsigned i = 0; i < table->outline.width; i++)
        if (!cell_is(row->cells[i], table->names[i])) return false;
    return table->outline.width > 1 && table->outline.header.at;
}

static uniqd_status check_row(const struct table *table, const struct row *row, unsigned filled,
                              uniqd_error *err) {
    const struct outline *outline = &table->outline;
    if (row->count != outline->cells || filled > outline->width) {
        struct place place = row->place;
        const bool count_differs = row->count != outline->cells;
        return error_at(err, row->place.line, " has %s where the table has %u: %s",
                        text_counted(count_differs ? row->count : filled, "cell").text,
                        count_differs ? outline->cells : outline->width,
                        cell_quoted(place_take_line(&place)).text);
    }
    if (repeats_header(table, row)) return error_at(err, row->place.line, " repeats the header");
    return UNIQD_OK;
}

static uniqd_status add_empty_rows(struct reading *reading, uint64_t count, uint64_t line,
                                   uniqd_error *err) {
    static const char nothing[] = "";
    for (; count; count--)
        for (unsigned i = 0; i < reading->open_count; i++)
            TRY(filling_add(reading->open[i], (struct cell){nothing, nothing}, line, err));
    return UNIQD_OK;
}

/* Total is a category where several rows have it. */
struct totals {
    uint64_t rows;
    bool is_last;
};

static void watch_totals(struct totals *seen, const struct row *row) {
    const struct cell *first = row->cells;
    while (first + 1 < row->cells + row->count && !cell_bytes(*first)) first++;
    seen->is_last = row->count > 1 && is_letter(*first->start) && cell_is_among(*first, totals);
    seen->rows += seen->is_last;
}

static uniqd_status pass(struct reading *reading, uint64_t most_rows, uniqd_error *err) {
    const struct table *table = reading->table;
    const struct row *row = &reading->lines.row;
    uint64_t empty_rows = 0, first_empty_line = 0, last_line = 0;
    struct totals seen = {0};
    for (unsigned i = 0; i < reading->open_count; i++) TRY(filling_restart(reading->open[i], err));
    reading->lines.next = table->outline.data;
    for (; most_rows; most_rows--) {
        TRY(lines_read(&reading->lines, err));
        if (!row->count) break;
        const unsigned filled = row_filled(row);
        /* A spreadsheet leaves bare separators below a table, so they count only if data follows.
         */
        if (!filled && row->count > 1) {
            if (row->count == table->outline.cells && !empty_rows++)
                first_empty_line = row->place.line;
            continue;
        }
        TRY(check_row(table, row, filled, err));
        TRY(add_empty_rows(reading, empty_rows, first_empty_line, err));
        empty_rows = 0;
        last_line = row->place.line;
        watch_totals(&seen, row);
        for (unsigned i = 0; i < reading->open_count; i++)
            TRY(filling_add(reading->open[i], row->cells[reading->open[i]->index], last_line, err));
    }
    if (most_rows && seen.is_last && seen.rows == 1)
        return error_at(err, last_line, " is a row of totals, not of data; remove it");
    return UNIQD_OK;
}

static uniqd_status fill(struct reading *reading, uniqd_error *err) {
    TRY(pass(reading, TRIAL_ROWS, err));
    bool is_whole = reading->lines.next.at == reading->lines.next.end && !reading->lines.row.count;
    for (unsigned passes = 0;; passes++, is_whole = true) {
        unsigned kept = 0;
        for (unsigned i = 0; i < reading->open_count; i++)
            if (!is_whole || !filling_is_settled(reading->open[i]))
                reading->open[kept++] = reading->open[i];
        reading->open_count = kept;
        if (!kept) return memory_check_files(err);
        if (passes == MOST_PASSES)
            return error_set(err, UNIQD_E_SYSTEM, "it changed while it was being read");
        TRY(pass(reading, UINT64_MAX, err));
    }
}

static uniqd_status finish(const struct table *table, struct filling *filling, struct column *out,
                           uniqd_error *err) {
    uniqd_error cause;
    const uniqd_status status = filling_finish(filling, table->outline.separator, out, &cause);
    filling_release(filling);
    if (status == UNIQD_OK) return UNIQD_OK;
    if (table_width(table) == 1) return error_set(err, status, "%s", cause.message);
    return error_set(err, status, "column %.32s, %s", table->names[filling->index], cause.message);
}

uniqd_status table_read(const struct table *table, const unsigned *indices, unsigned count,
                        const char *dtype, struct column *out, uniqd_error *err) {
    struct plan asked = {.decimal = table->decimal};
    memset(out, 0, count * sizeof *out);
    TRY(parse_dtype(dtype, &asked, err));
    if (!count) return UNIQD_OK;
    struct filling *fillings = calloc(count, sizeof *fillings);
    struct reading reading = {table, .open = calloc(count, sizeof(struct filling *))};
    uniqd_status status = lines_open(&reading.lines, err);
    reading.lines.separator = table->outline.separator;
    if (!fillings || !reading.open) status = error_set(err, UNIQD_E_NOMEM, "no memory for columns");
    for (unsigned i = 0; status == UNIQD_OK && i < count; i++) {
        fillings[i] = (struct filling){indices[i], asked, .elements.budget = SPILL_BUDGET / count};
        reading.open[reading.open_count++] = &fillings[i];
    }
    if (status == UNIQD_OK) status = fill(&reading, err);
    for (unsigned i = 0; status == UNIQD_OK && i < count; i++)
        status = finish(table, &fillings[i], &out[i], err);
    for (unsigned i = 0; fillings && i < count; i++) {
        filling_release(&fillings[i]);
        if (status != UNIQD_OK) column_release(&out[i]);
    }
    lines_close(&reading.lines);
    free(reading.open);
    free(fillings);
    return status;
}
