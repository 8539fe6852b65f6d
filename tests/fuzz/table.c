#include "tests/fuzz/table.h"

#include <stdlib.h>

#include "client/cli/table/plain_number.h"
#include "client/cli/table/scanner.h"
#include "client/cli/table/table.h"
#include "client/cli/table/utf8.h"
#include "client/cli/table/value.h"
#include "proto/model/names.h"
#include "proto/util/base.h"

enum { MOST_COLUMNS = 4 };

static const uniqd_type types[] = {UNIQD_NO_TYPE, UNIQD_TEXT, UNIQD_TIME, UNIQD_BOOL,
                                   UNIQD_I8,      UNIQD_U64,  UNIQD_I64,  UNIQD_F32};
static const char *const separators[] = {NULL, ",", "\t", RUNS_OF_BLANKS, "§"};
static const char *const date_formats[] = {NULL, NULL, "%d/%m/%y", "%Y%m%d %H%M%z"};

static void require(bool holds) {
    if (!holds) abort();
}

/* Whatever is read as a number without grouping has the value that strtod() gives it. */
static void check_number(struct cell cell, const char *limit) {
    struct parsed_number number;
    double real = 0;
    int64_t integer = 0;
    struct plain_number plain;
    const bool is_real =
        has_vectors() && plain_parse(cell, limit, '.', true, &plain) && plain_real(plain, &real);
    const bool is_integer = has_vectors() && plain_parse(cell, limit, 0, true, &plain) &&
                            plain_integer(plain, true, &integer);
    if (memchr(cell.start, ',', cell_bytes(cell)) || !number_parse(cell, '.', &number)) {
        require(!is_real && !is_integer);
        return;
    }
    char *copy = strndup(cell.start, cell_bytes(cell)), *end;
    require(copy);
    const double expected = strtod(copy, &end);
    require(!*end && number_real(&number, cell, '.') == expected);
    require(!is_real || real == expected);
    require(!is_integer || integer == strtoll(copy, NULL, 10));
    free(copy);
}

/* The vector scan finds the cells that the tokenizer does. */
static void compare_rows(const struct scan *scan, struct table_row *row) {
    const struct dialect *dialect = scan->dialect;
    uint32_t rows = 0;
    for (const char *at = dialect->data; at < dialect->text.end; at = row->next) {
        require(!row_split(&dialect->separator, at, dialect->text.end, row));
        if (dialect->width > 1 && row_is_blank(row)) continue;
        require(rows < scan->rows);
        for (unsigned i = 0; i < scan->count; i++) {
            const struct cell_span *span = scan_column(scan, i) + rows;
            const struct cell cell = span_cell(scan->start, *span);
            const struct row_cell *token = &row->cells[scan->wanted[i]];
            if (scan->wanted[i] >= row->count) require(!span->bytes);
            else require(cell.start == token->cell.start && cell.end == token->cell.end);
            check_number(cell, dialect->text.start);
        }
        rows++;
    }
}

static void check_scan(struct cell text, const struct table_options *options) {
    static struct table_row row;
    struct dialect dialect;
    if (dialect_detect(text, options, &row, &dialect, &(struct notes){0}, NULL) != UNIQD_OK) return;
    const unsigned wanted[] = {0, dialect.width / 2, dialect.width - 1};
    struct scan scan = {&dialect, wanted, .count = COUNT_OF(wanted)};
    if (scan_rows(&scan, dialect.data, text.end, NULL) == UNIQD_OK) compare_rows(&scan, &row);
    scan_release(&scan);
}

static void check_column(const struct table_column *column) {
    if (column->type != UNIQD_TEXT) {
        require(column->length * type_size(column->type) <= column->memory.bytes);
        return;
    }
    const uint32_t *offsets = column->offsets;
    require(!offsets[0] && offsets[column->length] == column->text_bytes);
    for (uint64_t i = 0; i < column->length; i++) {
        require(offsets[i] <= offsets[i + 1]);
        require(!column->missing || !column->missing[i] || offsets[i] == offsets[i + 1]);
    }
    require(!find_bad_byte((struct cell){column->values, column->values + column->text_bytes}));
}

/* No text changes here, but a message may quote these words from a cell. */
static const char changed[] = "changed while";

static void read_columns(struct text_table *table, bool may_quote_them) {
    const unsigned count = MIN(table_width(table), MOST_COLUMNS);
    const struct table_column *columns[MOST_COLUMNS];
    uniqd_error err = {0};
    for (unsigned i = 0; i < count; i++) table_want(table, i);
    for (int round = 0; round < 2; round++) {
        for (unsigned i = 0; i < count; i++) {
            if (table_column(table, i, &columns[i], &err) != UNIQD_OK) {
                require(*err.message && (may_quote_them || !strstr(err.message, changed)));
                return;
            }
            require(columns[i]->length == columns[0]->length);
            check_column(columns[i]);
        }
        table_type_together(table, 0, table, count - 1);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size <= FUZZ_HEADER_BYTES) return 0;
    text_init();
    char *text = (char *)data + FUZZ_HEADER_BYTES;
    const size_t bytes = size - FUZZ_HEADER_BYTES;
    const struct table_options options = {
        .header = data[0] % 3,
        .separator = separators[data[0] / 3 % COUNT_OF(separators)],
        .decimal = "\0.,"[data[0] / 15 % 3],
        .ignores_quotes = data[0] / 45 == 1,
        .skips_lines = data[0] / 128,
        .skipped_lines = data[0] / 128,
        .type = types[data[1] % COUNT_OF(types)],
        .date_format = date_formats[data[1] / 8 % COUNT_OF(date_formats)],
        .selector = data[1] & 32 ? "x" : NULL,
        .expects_header = data[1] & 64,
        .keeps_unsure_row = !(data[1] & 128)};
    check_number((struct cell){text, text + bytes}, text);
    check_scan((struct cell){text, text + bytes}, &options);

    FILE *file = fmemopen(text, bytes, "r");
    require(file);
    struct text_table *table = NULL;
    uniqd_error err = {0};
    if (table_open(file, "", 0, &options, &table, &err) != UNIQD_OK) {
        require(*err.message);
    } else {
        read_columns(table, memmem(text, bytes, changed, strlen(changed)));
        table_notes(table);
    }
    table_close(table);
    fclose(file);
    return 0;
}
