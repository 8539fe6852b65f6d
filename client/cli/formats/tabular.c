#include "client/cli/formats/tabular.h"

#include <stdlib.h>

#include "client/cli/table/apostrophe.h"
#include "client/cli/table/tokenizer.h"
#include "client/cli/util/notice.h"
#include "client/files/arrays/columns.h"
#include "client/files/util/progress.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

struct tabular {
    struct text_table *table;
    struct short_text name;
    bool is_read; /* all of it */
    bool lost_apostrophes;
};

/* Only now is it known which columns were read, and as what. */
static void close_table(void *state) {
    struct tabular *tabular = state;
    if (!tabular->table) return;
    struct notes notes = table_notes(tabular->table);
    if (tabular->lost_apostrophes)
        notes_add(&notes, "took off the apostrophes that keep cells text in a spreadsheet");
    if (*notes.text) notice("note: %s: %s", tabular->name.text, notes.text);
    table_close(tabular->table);
}

static struct array_part borrowed(uniqd_type type, const void *data, uint64_t length) {
    return (struct array_part){.view = {.type = data ? type : UNIQD_NO_TYPE,
                                        .data = (void *)data,
                                        .length = data ? length : 0}};
}

static struct field field_of(const struct table_column *column) {
    struct field field = {.type = column->type, .has_zone = column->has_zone};
    snprintf(field.code, sizeof field.code, "%s", column->code);
    return field;
}

/* Makes a column all of an array, or with a name, one more of its fields. */
static uniqd_status add_column(struct tabular *tabular, unsigned index, const char *name,
                               struct array *out, uniqd_error *err) {
    const struct table_column *column;
    TRY(table_column(tabular->table, index, &column, err));
    const bool is_text = column->type == UNIQD_TEXT;
    struct array_column parts = {is_text ? borrowed(UNIQD_U8, column->values, column->text_bytes)
                                         : borrowed(column->type, column->values, column->length),
                                 borrowed(column->offset_type, column->offsets, column->length + 1),
                                 borrowed(UNIQD_BOOL, column->missing, column->length)};
    if (is_text && table_starts_with(tabular->table, APOSTROPHE_FILE_START)) {
        TRY(apostrophes_remove(&parts, err));
        tabular->lost_apostrophes |= parts.values.view.length != column->text_bytes;
    }
    struct field field = field_of(column);
    field.member = index + 1;
    out->shape = (struct array_shape){1, {column->length}};
    if (!name) return array_from_column(out, field, &parts, err);
    snprintf(field.name, sizeof field.name, "%s", name);
    return array_add_column(out, field, &parts, err);
}

static uniqd_status load_column(struct container *container, unsigned index, struct array *out,
                                uniqd_error *err) {
    struct tabular *tabular = container->state;
    progress_begin("reading", container->name.text, 0);
    if (container->projection != PROJECT_SOME && !tabular->is_read) {
        for (unsigned i = 0; i < container->count; i++) table_want(tabular->table, i);
        const uniqd_status status = table_read(tabular->table, err);
        if (status != UNIQD_OK) out->name = container->name; /* no fault of this column's */
        TRY(status);
        tabular->is_read = true;
    }
    return add_column(tabular, index, NULL, out, err);
}

static uniqd_status find_column(const struct container *container, const char *name,
                                unsigned *index, uniqd_error *err) {
    const struct tabular *tabular = container->state;
    return table_find(tabular->table, name, index, err);
}

static const struct container_format format = {"column", true, load_column, find_column,
                                               close_table};

/* The columns are kept one after another, which is Fortran's order. One line alone is 1-D. */
static uniqd_status stack(struct text_table *table, struct array_column *parts, struct array *out,
                          uniqd_error *err) {
    const unsigned width = table_width(table);
    const struct table_column *column;
    TRY(table_column(table, 0, &column, err));
    const uint64_t rows = column->length, bytes = rows * type_size(column->type);
    out->shape =
        rows == 1 ? (struct array_shape){1, {width}} : (struct array_shape){2, {rows, width}};
    out->order = rows == 1 ? ORDER_C : ORDER_F;
    TRY(part_reserve(column->type, 0, rows * width, &parts->values, err));
    for (unsigned i = 0; i < width; i++) {
        TRY(table_column(table, i, &column, err));
        memcpy(parts->values.memory.start + i * bytes, column->values, bytes);
        if (!column->missing) continue;
        if (!parts->missing.view.type)
            TRY(part_reserve(UNIQD_BOOL, 0, rows * width, &parts->missing, err));
        memcpy(parts->missing.memory.start + i * rows, column->missing, rows);
    }
    return array_from_column(out, field_of(column), parts, err);
}

/* Columns with no header are one array, as numpy.savetxt() writes it, if one type holds them all.
 */
static uniqd_status read_matrix(struct text_table *table, struct input *input, uniqd_error *err) {
    bool is_matrix;
    TRY(table_type_as_matrix(table, &is_matrix, err));
    if (!is_matrix) return UNIQD_OK;
    input->is_container = false;
    struct array_column parts = {0};
    const uniqd_status status = stack(table, &parts, input->array, err);
    array_column_release(&parts);
    return status;
}

/* The columns of a list such as a,b are loaded one by one, but read in one pass. */
static void want_listed(struct text_table *table, const char *selector) {
    unsigned index;
    if (table_find(table, selector, &index, NULL) == UNIQD_OK) return;
    for (const char *end; *selector; selector = end + (*end == ',')) {
        char name[MAX_NAME_BYTES + 1];
        end = strchrnul(selector, ',');
        snprintf(name, sizeof name, "%.*s", (int)(end - selector), selector);
        if (table_find(table, name, &index, NULL) == UNIQD_OK) table_want(table, index);
    }
}

/* A table that is asked for a name has a header, so --header no can only be meant for another file,
 * such as a list of words. */
static bool takes_header_option(const struct file_reader *reader) {
    return !selector_has_name(reader->selector) || reader->options->table.header != HEADER_ABSENT;
}

/* Cut at its commas, it would pass for a table whose header is its first record. */
static bool is_json(const struct file_reader *reader) {
    static const char blanks[] = " \t\r\n";
    const char *at =
        past_byte_order_mark((struct cell){reader->start, reader->start + reader->taken}).start;
    at += *at == '[';
    at += strspn(at, blanks);
    return *at == '{' && at[1 + strspn(at + 1, blanks)] == '"';
}

uniqd_status tabular_open(struct file_reader *reader, struct input *input, uniqd_error *err) {
    if (is_json(reader) && !reader->options->table.separator)
        return error_set(err, UNIQD_E_INVALID,
                         "it is JSON, which is not supported; to take each line as one text, say "
                         "--separator none --header no");
    struct container *container = input->container;
    TRY(container_begin(container, &format, sizeof(struct tabular), err));
    struct tabular *tabular = container->state;
    tabular->name = container->name;
    input->took_dtype = input->took_table_options = input->is_container = true;
    struct table_options options = reader->options->table;
    if (reader->options->dtype && !options.type)
        return error_set(err, UNIQD_E_INVALID, "a column's --dtype is " COLUMN_TYPES);
    options.selector = reader->selector;
    options.expects_header = HAS_ENDING(reader, ".csv", ".tsv");
    input->took_header = takes_header_option(reader);
    if (!input->took_header) options.header = HEADER_GUESSED;
    progress_begin("reading", reader->name, 0);
    TRY(table_open(reader->file, reader->start, reader->taken, &options, &tabular->table, err));
    struct text_table *table = tabular->table;
    for (unsigned i = 0; i < table_width(table); i++)
        TRY(container_add(container, table_name(table, i), SIZE_MAX, err));
    if (reader->selector) want_listed(table, reader->selector);
    if (reader->selector || table_has_header(table)) return UNIQD_OK;
    if (table_width(table) > 1) return read_matrix(table, input, err);
    input->is_container = false;
    return load_column(container, 0, input->array, err);
}

/* Takes an array's columns from its table again. */
static uniqd_status reload(struct tabular *tabular, struct array *array, uniqd_error *err) {
    struct array old = *array;
    *array = (struct array){
        .name = old.name,
        .layout = {.is_record = old.layout.is_record, .is_listed = old.layout.is_listed}};
    uniqd_status status = UNIQD_OK;
    for (unsigned i = 0; status == UNIQD_OK && i < old.layout.count; i++) {
        const struct field *field = &old.layout.fields[i];
        status = add_column(tabular, field->member - 1, old.layout.is_record ? field->name : NULL,
                            array, err);
    }
    array_release(&old);
    return prefix_error(array->name.text, status, err);
}

uniqd_status tabular_type_together(const struct container *a_source, struct array *a,
                                   const struct container *b_source, struct array *b,
                                   uniqd_error *err) {
    if (a_source->format != &format || b_source->format != &format) return UNIQD_OK;
    struct tabular *one = a_source->state, *other = b_source->state;
    bool differ = false;
    for (unsigned i = 0; i < MIN(a->layout.count, b->layout.count); i++) {
        const struct field *left = &a->layout.fields[i], *right = &b->layout.fields[i];
        /* Each may have its own decimal mark, unit of time, or order of day and month. */
        if (!left->member || !right->member ||
            (left->type == right->type && left->has_zone == right->has_zone))
            continue;
        table_type_together(one->table, left->member - 1, other->table, right->member - 1);
        differ = true;
    }
    if (!differ) return UNIQD_OK;
    TRY(reload(one, a, err));
    return reload(other, b, err);
}
