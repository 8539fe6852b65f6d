#include "client/cli/output/csv.h"

#include <inttypes.h>
#include <unistd.h>

#include "client/cli/arrays/times.h"
#include "client/cli/formats/save.h"
#include "client/cli/output/element.h"
#include "client/cli/table/apostrophe.h"
#include "client/files/arrays/arrange.h"
#include "client/files/util/progress.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

struct csv_table {
    const struct saved *items;
    unsigned count;
    uint64_t rows;
};

static void put_text(FILE *to, struct cell text) {
    fputs_unlocked(apostrophe_is_needed(text) ? "\"'" : "\"", to);
    for (const char *at = text.start; at < text.end; at++) {
        if (*at == '"') fputc_unlocked('"', to);
        fputc_unlocked(*at, to);
    }
    fputc_unlocked('"', to);
}

static void put_string(FILE *to, const char *text) {
    put_text(to, (struct cell){text, strchr(text, 0)});
}

/* A year, a month or an hour alone would not read back as a time. */
static void put_time(FILE *to, const struct field *field, int64_t count) {
    if (count == UNIQD_NAT) return;
    if (!field_is_date(field)) {
        fprintf(to, "%" PRId64, count);
        return;
    }
    const struct short_text time = time_text(count, times_unit(field));
    fprintf(to, "%s%s%s", time.text, date_completion(strlen(time.text)),
            field->has_zone ? "Z" : "");
}

static void put_value(FILE *to, const struct field *field, struct cell value, unsigned item) {
    if (!value.start) return;
    const char *number = value.start + item * type_size(field->type);
    int64_t count;
    if (field_is_text(field)) put_text(to, value);
    else if (field_is_time(field)) put_time(to, field, *(int64_t *)memcpy(&count, number, 8));
    else if (type_is_complex(field->type))
        put_string(to, number_text(field->type, number, STYLE_PLAIN).text);
    else fputs_unlocked(number_text(field->type, number, STYLE_PLAIN).text, to);
}

/* Where a row has several cells of one name, they are numbered. */
static void put_name(FILE *to, const char *name, uint64_t number, uint64_t count) {
    char numbered[MAX_NAME_BYTES + 24];
    snprintf(numbered, sizeof numbered, "%s.%" PRIu64, name, number);
    put_string(to, count > 1 ? numbered : name);
}

#define HEADER_ROW UINT64_MAX

/* *separator goes before the next cell. */
static void put_cells(FILE *to, const struct saved *item, uint64_t row, const char **separator) {
    const struct array *array = item->array;
    const uint64_t width = shape_length(&array->shape, 1, array->shape.rank);
    for (uint64_t element = 0; element < width; element++) {
        for (unsigned i = 0; i < array->layout.count; i++) {
            const struct field *field = &array->layout.fields[i];
            const unsigned items = MAX(field->count, 1);
            for (unsigned j = 0; j < items; j++, *separator = ",") {
                fputs_unlocked(*separator, to);
                if (row == HEADER_ROW)
                    put_name(to, array->layout.is_record ? field->name : item->name,
                             element * items + j, width * items);
                else put_value(to, field, array_value(array, i, row * width + element), j);
            }
        }
    }
}

static void put_row(FILE *to, const struct csv_table *table, uint64_t row) {
    const char *separator = "";
    for (unsigned i = 0; i < table->count; i++) put_cells(to, &table->items[i], row, &separator);
    fputc_unlocked('\n', to);
}

static bool write_table(int fd, const void *context) {
    const struct csv_table *table = context;
    const int own = dup(fd);
    FILE *to = own < 0 ? NULL : fdopen(own, "w");
    if (!to && own >= 0) close(own);
    if (!to) return false;
    fputs("\xef\xbb\xbf", to); /* without which Excel takes UTF-8 for its own code page */
    put_row(to, table, HEADER_ROW);
    for (uint64_t row = 0; row < table->rows && !ferror_unlocked(to); row++) {
        put_row(to, table, row);
        progress_add(1);
    }
    const bool failed = ferror(to);
    return fclose(to) == 0 && !failed;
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
    return save_file(path, write_table, &table, err);
}
