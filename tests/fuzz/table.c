#include "tests/fuzz/table.h"

#include <stdlib.h>

#include "client/cli/table/number.h"
#include "client/cli/table/table.h"
#include "proto/model/names.h"
#include "proto/util/base.h"

enum { MOST_COLUMNS = 4 };

static const char *const dtypes[] = {NULL, "text", "datetime", "bool", "i8", "u64", "i64", "f32"};

static void require(bool holds) {
    if (!holds) abort();
}

/* Whatever is read as a number without grouping has the value that strtod() gives it. */
static void check_number(const char *text, size_t bytes) {
    const struct cell cell = {text, text + bytes};
    struct parsed_number number;
    if (memchr(text, ',', bytes) || !number_parse(cell, '.', &number)) return;
    char *copy = strndup(text, bytes), *end;
    require(copy);
    require(number_real(&number, cell, '.') == strtod(copy, &end) && !*end);
    free(copy);
}

static void check_column(const struct column *column, uint64_t length) {
    require(column->length == length && length * type_size(column->type) <= column->memory.bytes);
    if (!column->dictionary) return;
    const uint32_t size = dictionary_size(column->dictionary);
    for (uint64_t i = 0; i < length; i++)
        require(((const uint32_t *)column->memory.start)[i] < size);
    for (uint32_t code = 0, found; code < size; code++) {
        const char *text = dictionary_text(column->dictionary, code);
        require(dictionary_find(column->dictionary, text, &found) && found == code);
        require(!code || strcmp(dictionary_text(column->dictionary, code - 1), text) < 0);
    }
}

static struct coded_text coded(struct column *column) {
    return (struct coded_text){&column->dictionary, column->memory.start, column->length,
                               sizeof(uint32_t)};
}

static void read_columns(const struct text_table *table, const char *dtype) {
    const unsigned width = table_width(table), count = MIN(width, MOST_COLUMNS);
    const unsigned indices[MOST_COLUMNS] = {width - 1, 0, 1, 2};
    struct column columns[MOST_COLUMNS];
    uniqd_error err = {0};
    unsigned index;
    require(table_find(table, table_name(table, 0), &index, &err) || index < width);
    *err.message = '\0';
    if (table_read(table, indices, count, dtype, columns, &err) != UNIQD_OK) {
        require(*err.message);
        return;
    }
    if (count > 1 && columns[0].dictionary && columns[1].dictionary)
        require(dictionary_unite(coded(&columns[0]), coded(&columns[1]), &err) == UNIQD_OK);
    for (unsigned i = 0; i < count; i++) check_column(&columns[i], columns[0].length);
    for (unsigned i = 0; i < count; i++) column_release(&columns[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size <= FUZZ_HEADER_BYTES) return 0;
    text_init();
    char *text = (char *)data + FUZZ_HEADER_BYTES;
    const size_t bytes = size - FUZZ_HEADER_BYTES;
    check_number(text, bytes);

    const struct table_options options = {.header = data[0] % 3,
                                          .separator = "\0,;\t "[data[0] / 3 % 5],
                                          .decimal = "\0.,"[data[0] / 15 % 3],
                                          .skipped_lines = data[0] / 128};
    FILE *file = fmemopen(text, bytes, "r");
    require(file);
    struct text_table *table = NULL;
    uniqd_error err = {0};
    if (table_open(file, "", 0, &options, &table, &err) != UNIQD_OK) require(*err.message);
    else read_columns(table, dtypes[data[1] % COUNT_OF(dtypes)]);
    table_close(table);
    fclose(file);
    return 0;
}
