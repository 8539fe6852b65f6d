#include "client/cli/table/table.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "client/cli/table/apostrophe.h"
#include "client/cli/table/names.h"
#include "client/cli/table/parser.h"
#include "client/cli/table/remarks.h"
#include "client/cli/table/spill.h"
#include "client/cli/table/utf8.h"
#include "proto/util/base.h"

struct text_table {
    struct mapping memory;
    struct dialect dialect;
    struct notes notes; /* on its layout */
    struct odd_rows odd[ODDITIES];
    char **names;
    struct column_builder *builders; /* for each column */
    struct column_builder **wanted;
    unsigned wanted_count;
};

/* Opening */

static uniqd_status copy_stream(FILE *file, const char *taken, size_t taken_bytes,
                                struct spill *spill, uniqd_error *err) {
    TRY(spill_add(spill, taken, taken_bytes, err));
    for (bool is_first = true; !feof(file); is_first = false) {
        TRY(spill_reserve(spill, err));
        spill->used += fread(spill->buffer.start + spill->used, 1, SPILL_STEP, file);
        if (ferror(file)) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read it");
        if (!is_first) continue;
        /* Binary data, which may be endless, is refused for its first line. */
        struct cell start = {spill->buffer.start, spill->buffer.start + spill->used};
        const struct cell line = take_line(&start);
        if (memchr(line.start, 0, cell_bytes(line))) return check_utf8(line, line, err);
    }
    return UNIQD_OK;
}

/* Columns may be read more than once, so a stream is copied. */
static uniqd_status load_text(FILE *file, const char *taken, size_t taken_bytes,
                              struct mapping *memory, struct cell *out, uniqd_error *err) {
    const off_t offset = ftello(file) - (off_t)taken_bytes;
    struct stat info;
    if (offset >= 0 && fstat(fileno(file), &info) == 0 && S_ISREG(info.st_mode) &&
        offset < info.st_size &&
        memory_map(fileno(file), (uint64_t)info.st_size, "a table", memory, NULL) == UNIQD_OK) {
        *out = (struct cell){memory->start + offset, memory->start + info.st_size};
        return UNIQD_OK;
    }
    struct spill spill = {.budget = SPILL_BUDGET};
    uniqd_status status = copy_stream(file, taken, taken_bytes, &spill, err);
    const uint64_t bytes = spill_bytes(&spill);
    if (status == UNIQD_OK) status = spill_finish(&spill, memory, err);
    if (status == UNIQD_OK) *out = (struct cell){memory->start, memory->start + bytes};
    spill_release(&spill);
    return status;
}

static uniqd_status no_memory(uniqd_error *err) {
    return error_set(err, UNIQD_E_NOMEM, "no memory for a table");
}

static uniqd_status apply_hints(struct text_table *table, const struct table_options *options,
                                uniqd_error *err) {
    const struct type_hints hints = {options->type, options->decimal, options->date_format,
                                     *table->dialect.separator.text};
    for (unsigned i = 0; i < table_width(table); i++) {
        table->builders[i].index = i;
        table->builders[i].hints = hints;
    }
    /* A name that is not here may be meant for the command's other file. */
    for (unsigned i = 0, index; i < options->named_count; i++) {
        char *name = strndup(options->named[i].name, options->named[i].name_bytes);
        if (!name) return no_memory(err);
        if (table_find(table, name, &index, NULL) == UNIQD_OK)
            table->builders[index].hints.type = options->named[i].type;
        else notes_add(&table->notes, "it has no column %s for --dtype", quote(name).text);
        free(name);
    }
    return UNIQD_OK;
}

static uniqd_status find_columns(struct text_table *table, struct cell text,
                                 const struct table_options *options, struct table_row *scratch,
                                 uniqd_error *err) {
    TRY(dialect_detect(text, options, scratch, &table->dialect, &table->notes, err));
    table->names = calloc(table_width(table), sizeof *table->names);
    table->builders = calloc(table_width(table), sizeof *table->builders);
    table->wanted = calloc(table_width(table), sizeof(struct column_builder *));
    if (!table->names || !table->builders || !table->wanted) return no_memory(err);
    TRY(names_read(&table->dialect, scratch, table->names, err));
    for (unsigned i = 0; table_starts_with(table, APOSTROPHE_FILE_START) && i < table_width(table);
         i++) {
        char *name = table->names[i];
        const struct cell bare = apostrophe_removed((struct cell){name, strchr(name, 0)});
        memmove(name, bare.start, cell_bytes(bare) + 1);
    }
    return apply_hints(table, options, err);
}

uniqd_status table_open(FILE *file, const char *taken, size_t taken_bytes,
                        const struct table_options *options, struct text_table **out,
                        uniqd_error *err) {
    struct text_table *table = calloc(1, sizeof *table);
    struct table_row *scratch = malloc(sizeof *scratch);
    struct cell text;
    uniqd_status status = table && scratch
                              ? load_text(file, taken, taken_bytes, &table->memory, &text, err)
                              : no_memory(err);
    if (status == UNIQD_OK) status = find_columns(table, text, options, scratch, err);
    free(scratch);
    if (status == UNIQD_OK) *out = table;
    else table_close(table);
    return status;
}

unsigned table_width(const struct text_table *table) { return table->dialect.width; }
bool table_starts_with(const struct text_table *table, const char *start) {
    const struct cell text = table->dialect.text;
    return cell_bytes(text) >= strlen(start) && memcmp(text.start, start, strlen(start)) == 0;
}
bool table_has_header(const struct text_table *table) { return table->dialect.header.start; }
const char *table_name(const struct text_table *table, unsigned index) {
    return table->names[index];
}

uniqd_status table_find(const struct text_table *table, const char *name, unsigned *index,
                        uniqd_error *err) {
    return names_find(&table->dialect, table->names, name, index, err);
}

void table_close(struct text_table *table) {
    if (!table) return;
    for (unsigned i = 0; i < table_width(table); i++) {
        if (table->names) free(table->names[i]);
        if (table->builders) memory_release(&table->builders[i].column.memory);
    }
    free(table->names);
    free(table->builders);
    free(table->wanted);
    memory_release(&table->memory);
    free(table);
}

/* Reading columns */

void table_want(struct text_table *table, unsigned index) {
    struct column_builder *builder = &table->builders[index];
    if (builder->is_wanted || builder->column.type) return;
    builder->is_wanted = true;
    table->wanted[table->wanted_count++] = builder;
}

uniqd_status table_read(struct text_table *table, uniqd_error *err) {
    const unsigned count = table->wanted_count;
    for (unsigned i = 0; i < count; i++) table->wanted[i]->is_wanted = false;
    table->wanted_count = 0;
    return parse_columns(&table->dialect, table->wanted, count, table->odd, err);
}

uniqd_status table_column(struct text_table *table, unsigned index, const struct table_column **out,
                          uniqd_error *err) {
    const struct column_builder *builder = &table->builders[index];
    table_want(table, index);
    if (builder->is_wanted) TRY(table_read(table, err));
    TRY(check_utf8(table->dialect.text, builder->first[TRAIT_NOT_UTF8], err));
    const struct cell example = builder->first[builder->target.trait];
    if (builder->hints.type && builder->target.obstacle)
        return error_set(err, UNIQD_E_UNAVAILABLE, "line %llu: %s %s",
                         line_number(table->dialect.text, example.start), cell_quoted(example).text,
                         builder->target.obstacle);
    *out = &builder->column;
    return UNIQD_OK;
}

/* Typing columns together */

static void add_traits(struct text_table *table, unsigned index, uint32_t traits) {
    struct column_builder *builder = &table->builders[index];
    if (builder->hints.type) return;
    builder->other_traits |= traits & ~(HAS(UNFIT) | HAS(NOT_UTF8));
    const struct column_type due = builder_due_type(builder);
    if (types_agree(&due, &builder->target)) return;
    builder->column.type = UNIQD_NO_TYPE;
    table_want(table, index);
}

void table_type_together(struct text_table *a, unsigned a_index, struct text_table *b,
                         unsigned b_index) {
    const struct column_builder *one = &a->builders[a_index], *other = &b->builders[b_index];
    add_traits(a, a_index, other->traits);
    add_traits(b, b_index, one->traits);
    /* One of them may have other rules, by its separator or by --dtype. */
    const bool is_text = builder_due_type(one).type == UNIQD_TEXT;
    if (is_text == (builder_due_type(other).type == UNIQD_TEXT)) return;
    add_traits(is_text ? b : a, is_text ? b_index : a_index, HAS(WORD) | HAS(UNFORMATTED));
}

uniqd_status table_type_as_matrix(struct text_table *table, bool *is_matrix, uniqd_error *err) {
    const unsigned width = table_width(table);
    for (unsigned i = 0; i < width; i++) table_want(table, i);
    TRY(table_read(table, err));
    uint32_t traits = 0;
    *is_matrix = true;
    for (unsigned i = 0; i < width; i++) {
        traits |= table->builders[i].traits;
        *is_matrix &= table->builders[i].hints.type == table->builders->hints.type;
    }
    const struct column_type common = infer_type(traits, &table->builders->hints);
    *is_matrix &= common.type != UNIQD_TEXT && !common.obstacle;
    for (unsigned i = 0; *is_matrix && i < width; i++) add_traits(table, i, traits);
    return table_read(table, err);
}

struct notes table_notes(const struct text_table *table) {
    struct notes notes = table->notes;
    remark_on_rows(&table->dialect, table->odd, &notes);
    remark_on_types(&table->dialect, table->builders, table->names, &notes);
    return notes;
}
