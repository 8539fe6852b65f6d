#include "client/cli/output/csv.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "client/cli/arrays/times.h"
#include "client/cli/formats/save.h"
#include "client/cli/output/numbers.h"
#include "client/cli/table/apostrophe.h"
#include "client/files/arrays/arrange.h"
#include "client/files/util/progress.h"
#include "client/files/util/write.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

struct csv_table {
    const struct saved *items;
    unsigned count;
    uint64_t rows;
};

/* Not open_memstream(), which can lose bytes unnoticed when memory runs out. */
struct lines {
    char *text;
    size_t used, capacity;
    bool has_failed;
};

static void put_bytes(struct lines *to, const char *bytes, size_t count) {
    if (!count || to->has_failed) return;
    if (count > to->capacity - to->used) {
        const size_t capacity = 2 * (to->used + count);
        char *grown = realloc(to->text, capacity);
        to->has_failed = !grown;
        if (!grown) return;
        to->text = grown;
        to->capacity = capacity;
    }
    memcpy(to->text + to->used, bytes, count);
    to->used += count;
}

static void put(struct lines *to, const char *text) { put_bytes(to, text, strlen(text)); }

static void put_text(struct lines *to, struct cell text) {
    put(to, apostrophe_is_needed(text) ? "\"'" : "\"");
    for (const char *quote; (quote = memchr(text.start, '"', cell_bytes(text)));
         text.start = quote + 1) {
        put_bytes(to, text.start, (size_t)(quote - text.start));
        put(to, "\"\"");
    }
    put_bytes(to, text.start, cell_bytes(text));
    put(to, "\"");
}

static void put_string(struct lines *to, const char *text) {
    put_text(to, (struct cell){text, strchr(text, 0)});
}

/* A year, a month or an hour alone would not read back as a time. */
static void put_time(struct lines *to, const struct field *field, int64_t count) {
    if (count == UNIQD_NAT) return;
    if (!field_is_date(field)) {
        put(to, number_text(UNIQD_I64, &count, STYLE_PLAIN).text);
        return;
    }
    const struct short_text time = time_text(count, times_unit(field));
    put(to, time.text);
    put(to, date_completion(strlen(time.text)));
    if (field->has_zone) put(to, "Z");
}

static void put_value(struct lines *to, const struct field *field, struct cell value,
                      unsigned item) {
    if (!value.start) return;
    const char *number = value.start + item * type_size(field->type);
    int64_t count;
    if (field_is_text(field)) put_text(to, value);
    else if (field_is_time(field)) put_time(to, field, *(int64_t *)memcpy(&count, number, 8));
    else if (type_is_complex(field->type))
        put_string(to, number_text(field->type, number, STYLE_PLAIN).text);
    else put(to, number_text(field->type, number, STYLE_PLAIN).text);
}

/* Where a row has several cells of one name, they are numbered. */
static void put_name(struct lines *to, const char *name, uint64_t number, uint64_t count) {
    char numbered[MAX_NAME_BYTES + 24];
    snprintf(numbered, sizeof numbered, "%s.%" PRIu64, name, number);
    put_string(to, count > 1 ? numbered : name);
}

#define HEADER_ROW UINT64_MAX

/* *separator goes before the next cell. */
static void put_cells(struct lines *to, const struct saved *item, uint64_t row,
                      const char **separator) {
    const struct array *array = item->array;
    const uint64_t width = shape_length(&array->shape, 1, array->shape.rank);
    for (uint64_t element = 0; element < width; element++) {
        for (unsigned i = 0; i < array->layout.count; i++) {
            const struct field *field = &array->layout.fields[i];
            const unsigned items = MAX(field->count, 1);
            for (unsigned j = 0; j < items; j++, *separator = ",") {
                put(to, *separator);
                if (row == HEADER_ROW)
                    put_name(to, array->layout.is_record ? field->name : item->name,
                             element * items + j, width * items);
                else put_value(to, field, array_value(array, i, row * width + element), j);
            }
        }
    }
}

static void put_row(struct lines *to, const struct csv_table *table, uint64_t row) {
    const char *separator = "";
    for (unsigned i = 0; i < table->count; i++) put_cells(to, &table->items[i], row, &separator);
    put(to, "\n");
}

/* Rows are formatted on all threads, a batch of pieces at a time, and written in order. */
enum { PIECES = 64, CELLS_PER_PIECE = 4096 };

struct csv_batch {
    const struct csv_table *table;
    uint64_t first_row, rows_per_piece;
    struct lines pieces[PIECES];
};

static uint64_t rows_per_piece(const struct csv_table *table) {
    uint64_t cells = 0;
    for (const struct saved *item = table->items; item < table->items + table->count; item++) {
        const struct array *array = item->array;
        for (unsigned i = 0; i < array->layout.count; i++)
            cells += MAX(array->layout.fields[i].count, 1) *
                     shape_length(&array->shape, 1, array->shape.rank);
    }
    return divide_up(CELLS_PER_PIECE, MAX(cells, 1));
}

static void format_pieces(void *context, uint64_t first, uint64_t end) {
    struct csv_batch *batch = context;
    for (uint64_t piece = first; piece < end; piece++) {
        struct lines lines = batch->pieces[piece]; /* a copy, as neighbours share a cache line */
        const uint64_t start = batch->first_row + piece * batch->rows_per_piece;
        const uint64_t stop = MIN(start + batch->rows_per_piece, batch->table->rows);
        for (uint64_t row = start; row < stop; row++) put_row(&lines, batch->table, row);
        batch->pieces[piece] = lines;
        progress_add(stop - start);
    }
}

static bool flush_lines(struct lines *lines, FILE *to) {
    if (lines->has_failed) errno = ENOMEM;
    const bool written = !lines->has_failed && fwrite_all(to, lines->text, lines->used);
    lines->used = 0;
    return written;
}

static bool write_table(FILE *to, const void *context) {
    const struct csv_table *table = context;
    struct csv_batch batch = {table, .rows_per_piece = rows_per_piece(table)};
    put(batch.pieces, "\xef\xbb\xbf"); /* without which Excel takes UTF-8 for its own code page */
    put_row(batch.pieces, table, HEADER_ROW);
    bool written = flush_lines(batch.pieces, to);
    for (; written && batch.first_row < table->rows;
         batch.first_row += PIECES * batch.rows_per_piece) {
        const uint64_t count =
            MIN(divide_up(table->rows - batch.first_row, batch.rows_per_piece), PIECES);
        uniqd_parallel_for(count, 1, format_pieces, &batch);
        for (uint64_t i = 0; written && i < count; i++) written = flush_lines(&batch.pieces[i], to);
    }
    for (unsigned i = 0; i < PIECES; i++) free(batch.pieces[i].text);
    return written;
}

static uint64_t rows_of(const struct array *array) {
    return array->shape.rank ? array->shape.axes[0] : 1;
}

uniqd_status csv_save(const char *path, const struct saved *items, unsigned count,
                      uniqd_error *err) {
    const struct csv_table table = {items, count, count ? rows_of(items->array) : 0};
    for (const struct saved *item = items; item < items + count; item++) {
        struct array *array = item->array;
        if (rows_of(array) != table.rows)
            return error_set(err, UNIQD_E_INVALID,
                             "a .csv file holds one table, but '%s' and '%s' differ in length; end "
                             "the name in .npz",
                             text_shortened(items->name).text, text_shortened(item->name).text);
        TRY(array_fetch(array, err));
        if (!array->columns || !array_lies_in(array, ORDER_C))
            TRY(array_arrange(array, ORDER_C, err));
    }
    progress_begin("writing", path, table.rows);
    return save_file(path, 0, write_table, &table, err);
}
