#include "client/cli/formats/tabular.h"

#include <stdlib.h>

#include "client/cli/formats/raw.h"
#include "client/files/arrays/columns.h"
#include "client/files/util/progress.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

struct tabular {
    struct text_table *table;
    const char *dtype;
    unsigned width;
    struct column *columns; /* all of them, if they were read together and are yet to be taken */
    uniqd_error *refusals;  /* for each of those; empty if it was read */
};

static void drop_columns(struct tabular *tabular) {
    for (unsigned i = 0; tabular->columns && i < tabular->width; i++)
        column_release(&tabular->columns[i]);
    free(tabular->columns);
    free(tabular->refusals);
    tabular->columns = NULL;
    tabular->refusals = NULL;
}

static void close_table(void *state) {
    struct tabular *tabular = state;
    drop_columns(tabular);
    table_close(tabular->table);
}

static uniqd_status read_all(struct tabular *tabular, const char *dtype, uniqd_error *err) {
    drop_columns(tabular);
    tabular->columns = calloc(tabular->width + 1, sizeof *tabular->columns);
    tabular->refusals = calloc(tabular->width + 1, sizeof *tabular->refusals);
    if (!tabular->columns || !tabular->refusals)
        return error_set(err, UNIQD_E_NOMEM, "no memory for its columns");
    return table_read_all(tabular->table, dtype, tabular->columns, tabular->refusals, err);
}

static uniqd_status decode_text(const struct column *column, struct array *out, uniqd_error *err) {
    const uint32_t *codes = (const uint32_t *)out->data;
    TRY(array_add_column(out, (struct field){.type = UNIQD_TEXT}, &(struct array_column){0}, err));
    TRY(part_reserve(UNIQD_U64, 0, out->length + 1, &out->columns->offsets, err));
    uint64_t *offsets = out->columns->offsets.view.data;
    for (uint64_t i = 0; i < out->length; i++)
        offsets[i + 1] = offsets[i] + strlen(dictionary_text(column->dictionary, codes[i]));
    TRY(part_reserve(UNIQD_U8, 0, offsets[out->length], &out->columns->values, err));
    for (uint64_t i = 0; i < out->length; i++)
        memcpy(out->columns->values.memory.start + offsets[i],
               dictionary_text(column->dictionary, codes[i]), offsets[i + 1] - offsets[i]);
    out->data = NULL;
    memory_release(&out->memory);
    return UNIQD_OK;
}

static uniqd_status describe(const struct column *column, struct array *out, uniqd_error *err) {
    if (column->dictionary) return decode_text(column, out, err);
    struct field field = {.type = *column->code ? UNIQD_TIME : column->type,
                          .bytes = (uint32_t)type_size(column->type)};
    snprintf(field.code, sizeof field.code, "%s", column->code);
    TRY(layout_add(&out->layout, field, err));
    return array_measure(out, err);
}

static uniqd_status load_column(struct container *container, unsigned index, struct array *out,
                                uniqd_error *err) {
    struct tabular *tabular = container->state;
    progress_begin("reading", container->name.text, 0);
    if (!tabular->columns && container->projection != PROJECT_SOME) {
        const uniqd_status status = read_all(tabular, tabular->dtype, err);
        if (status != UNIQD_OK) out->name = container->name; /* no fault of this column's */
        TRY(status);
    }
    if (tabular->columns && *tabular->refusals[index].message)
        return error_set(err, UNIQD_E_UNAVAILABLE, "%s", tabular->refusals[index].message);
    struct column alone = {0}, *column = tabular->columns ? &tabular->columns[index] : &alone;
    uniqd_status status = UNIQD_OK;
    if (!column->type) status = table_read(tabular->table, &index, 1, tabular->dtype, column, err);
    out->shape = (struct array_shape){1, {column->length}};
    out->memory = column->memory;
    out->data = out->memory.start;
    column->memory = (struct mapping){0};
    if (status == UNIQD_OK) status = describe(column, out, err);
    column_release(column);
    *column = (struct column){0};
    return status;
}

static uniqd_status find_column(const struct container *container, const char *name,
                                unsigned *index, uniqd_error *err) {
    const struct tabular *tabular = container->state;
    return table_find(tabular->table, name, index, err);
}

static const struct container_format format = {"column", true, load_column, find_column,
                                               close_table};

static bool are_alike(const struct column *a, const struct column *b) {
    return a->type == b->type && strcmp(a->code, b->code) == 0;
}

/* The columns are kept one after another, which is Fortran's order. One line alone is 1-D. */
static uniqd_status stack(const struct tabular *tabular, struct array *out, uniqd_error *err) {
    const uint64_t rows = tabular->columns->length;
    out->shape = rows == 1 ? (struct array_shape){1, {tabular->width}}
                           : (struct array_shape){2, {rows, tabular->width}};
    out->order = rows == 1 ? ORDER_C : ORDER_F;
    TRY(describe(tabular->columns, out, err));
    TRY(array_reserve(out, err));
    for (unsigned i = 0; rows && i < tabular->width; i++)
        memcpy(out->memory.start + i * rows * out->stride, tabular->columns[i].memory.start,
               rows * out->stride);
    return UNIQD_OK;
}

static uniqd_status read_all_or_none(struct tabular *tabular, const char *dtype, uniqd_error *err) {
    TRY(read_all(tabular, dtype, err));
    for (unsigned i = 0; i < tabular->width; i++)
        if (*tabular->refusals[i].message)
            return error_set(err, UNIQD_E_INVALID, "column %u, %s", i,
                             tabular->refusals[i].message);
    return UNIQD_OK;
}

/* Columns with no header are one array, as numpy.savetxt() writes it, if one type holds them all.
 */
static uniqd_status read_matrix(struct tabular *tabular, struct input *input, uniqd_error *err) {
    TRY(read_all_or_none(tabular, tabular->dtype, err));
    bool alike = true, are_numbers = true;
    for (unsigned i = 0; i < tabular->width; i++) {
        const struct column *column = &tabular->columns[i];
        alike &= are_alike(column, tabular->columns) && !column->dictionary;
        are_numbers &= !column->dictionary && !*column->code;
    }
    if (!alike && !are_numbers) return UNIQD_OK;
    if (!alike) TRY(read_all_or_none(tabular, TABLE_EXACT_F64, err));
    input->is_container = false;
    const uniqd_status status = stack(tabular, input->array, err);
    drop_columns(tabular);
    return status;
}

/* A table that is asked for a name has a header, so --header no can only be meant for another file,
 * such as a list of words. */
static bool takes_header_option(const struct file_reader *reader) {
    const char *selector = reader->selector;
    const bool has_name = selector && selector[strspn(selector, "0123456789,")];
    return !has_name || reader->options->table.header != HEADER_ABSENT;
}

uniqd_status tabular_open(struct file_reader *reader, struct input *input, uniqd_error *err) {
    struct container *container = input->container;
    TRY(container_begin(container, &format, sizeof(struct tabular), err));
    struct tabular *tabular = container->state;
    struct field field;
    tabular->dtype = reader->options->dtype;
    if (tabular->dtype && raw_parse_dtype(tabular->dtype, &field))
        tabular->dtype = field_is_time(&field) ? "datetime" : type_name(field.type);
    input->took_dtype = input->took_table_options = input->is_container = true;
    struct table_options options = reader->options->table;
    input->took_header = takes_header_option(reader);
    if (!input->took_header) options.header = HEADER_GUESSED;
    progress_begin("reading", reader->name, 0);
    TRY(table_open(reader->file, reader->start, reader->taken, &options, &tabular->table, err));
    tabular->width = table_width(tabular->table);
    for (unsigned i = 0; i < tabular->width; i++)
        TRY(container_add(container, table_name(tabular->table, i), SIZE_MAX, err));
    if (reader->selector) return UNIQD_OK;
    TRY(table_check_header(tabular->table, err));
    if (table_has_header(tabular->table)) return UNIQD_OK;
    if (tabular->width != 1) return tabular->width ? read_matrix(tabular, input, err) : UNIQD_OK;
    input->is_container = false;
    return load_column(container, 0, input->array, err);
}

uniqd_status tabular_type_together(struct container *a_source, struct array *a,
                                   struct container *b_source, struct array *b, uniqd_error *err) {
    return UNIQD_OK;
}
