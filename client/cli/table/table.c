#include "client/cli/table/table.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "client/cli/table/speculation.h"
#include "proto/model/names.h"
#include "proto/util/base.h"

enum { LISTED_NAMES_BYTES = 100 };

static uniqd_status copy_stream(FILE *file, const char *taken, size_t taken_bytes,
                                struct spill *spill, uniqd_error *err) {
    TRY(spill_add(spill, taken, taken_bytes, err));
    for (bool is_first = true; !feof(file); is_first = false) {
        TRY(spill_reserve(spill, err));
        spill->used += fread(spill->buffer.start + spill->used, 1, SPILL_STEP, file);
        if (ferror(file)) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read it");
        if (!is_first) continue;
        /* Binary data, which may be endless, is refused for its first line. */
        struct text_cursor start = {spill->buffer.start, spill->buffer.start + spill->used, 1};
        const struct cell line = cursor_take_line(&start);
        if (memchr(line.start, 0, cell_bytes(line))) return cell_check_text(line, 1, err);
    }
    return UNIQD_OK;
}

/* Columns may be read more than once, so a stream is copied. */
static uniqd_status load_text(FILE *file, const char *taken, size_t taken_bytes,
                              struct mapping *memory, struct text_cursor *out, uniqd_error *err) {
    const off_t offset = ftello(file) - (off_t)taken_bytes;
    struct stat info;
    if (offset >= 0 && fstat(fileno(file), &info) == 0 && S_ISREG(info.st_mode) &&
        offset < info.st_size &&
        memory_map(fileno(file), (uint64_t)info.st_size, "a table", memory, NULL) == UNIQD_OK) {
        *out = (struct text_cursor){memory->start + offset, memory->start + info.st_size, 1};
        return UNIQD_OK;
    }
    struct spill spill = {.budget = SPILL_BUDGET};
    uniqd_status status = copy_stream(file, taken, taken_bytes, &spill, err);
    const uint64_t bytes = spill_bytes(&spill);
    if (status == UNIQD_OK) status = spill_finish(&spill, memory, err);
    if (status == UNIQD_OK) *out = (struct text_cursor){memory->start, memory->start + bytes, 1};
    spill_release(&spill);
    return status;
}

static uniqd_status read_names(struct text_table *table, struct tokenizer *tokenizer,
                               uniqd_error *err) {
    table->names = calloc(table->dialect.width, sizeof *table->names);
    if (!table->names) return error_set(err, UNIQD_E_NOMEM, "no memory for its columns' names");
    tokenizer->row.count = 0;
    tokenizer->next = table->dialect.header;
    if (table_has_header(table)) TRY(tokenizer_next_row(tokenizer, err));
    for (unsigned i = 0; i < table->dialect.width; i++) {
        char number[16];
        struct cell name = {number, number + snprintf(number, sizeof number, "%u", i)};
        if (i < tokenizer->row.count && cell_bytes(cell_trimmed(tokenizer->row.cells[i])))
            name = cell_trimmed(tokenizer->row.cells[i]);
        TRY(cell_check_text(name, table->dialect.header.line, err));
        table->names[i] = strndup(name.start, cell_bytes(name));
        if (!table->names[i]) return error_set(err, UNIQD_E_NOMEM, "no memory for a column's name");
    }
    return UNIQD_OK;
}

uniqd_status table_open(FILE *file, const char *taken, size_t taken_bytes,
                        const struct table_options *options, struct text_table **out,
                        uniqd_error *err) {
    struct text_table *table = calloc(1, sizeof *table);
    if (!table) return error_set(err, UNIQD_E_NOMEM, "no memory for a table");
    table->decimal = options->decimal;
    struct tokenizer tokenizer;
    struct text_cursor text;
    uniqd_status status = tokenizer_open(&tokenizer, err);
    if (status == UNIQD_OK) status = load_text(file, taken, taken_bytes, &table->text, &text, err);
    if (status == UNIQD_OK)
        status = dialect_detect(&tokenizer, text, options, &table->dialect, err);
    if (status == UNIQD_OK) status = read_names(table, &tokenizer, err);
    tokenizer_close(&tokenizer);
    if (status == UNIQD_OK) *out = table;
    else table_close(table);
    return status;
}

unsigned table_width(const struct text_table *table) { return table->dialect.width; }
bool table_has_header(const struct text_table *table) { return table->dialect.header.at; }
const char *table_name(const struct text_table *table, unsigned index) {
    return table->names[index];
}

uniqd_status table_check_header(const struct text_table *table, uniqd_error *err) {
    if (!table->dialect.header_is_unsure) return UNIQD_OK;
    return error_at(err, table->dialect.header.line,
                    " may be a header or data; say --header yes or --header no");
}

static uniqd_status refuse_name(const struct text_table *table, const char *name,
                                uniqd_error *err) {
    const struct short_text typed = cell_quoted((struct cell){name, name + strlen(name)});
    const unsigned width = table_width(table);
    if (!table_has_header(table))
        return error_set(err, UNIQD_E_INVALID,
                         "it has no column %s: its first row reads as data, so its columns are 0 "
                         "to %u; --header yes takes that row for names",
                         typed.text, width - 1);
    struct suggestion suggestion = {.typed = name};
    char listed[LISTED_NAMES_BYTES] = "";
    unsigned shown = 0;
    for (unsigned i = 0; i < width; i++) {
        suggestion_consider(&suggestion, table->names[i]);
        const size_t used = strlen(listed);
        if (shown == i && used + strlen(table->names[i]) + sizeof ", " <= sizeof listed)
            snprintf(listed + used, sizeof listed - used, "%s%s", shown++ ? ", " : "",
                     table->names[i]);
    }
    if (suggestion.nearest)
        return error_set(err, UNIQD_E_INVALID, "it has no column %s; did you mean '%s'?",
                         typed.text, suggestion.nearest);
    return error_at(err, table->dialect.header.line, " names no column %s, but %s%s", typed.text,
                    listed, shown < width ? ", ..." : "");
}

/* How many columns have the name. The first two go in found. */
static unsigned match(const struct text_table *table, const char *name,
                      int (*compare)(const char *, const char *), unsigned found[2]) {
    unsigned count = 0;
    for (unsigned i = 0; i < table_width(table) && count < 2; i++)
        if (compare(table->names[i], name) == 0) found[count++] = i;
    return count;
}

uniqd_status table_find(const struct text_table *table, const char *name, unsigned *index,
                        uniqd_error *err) {
    /* Whoever asks for a word in the first row takes that row for a header. */
    const bool is_number = text_is_digits(name);
    if (is_number) TRY(table_check_header(table, err));
    unsigned found[2], count = match(table, name, strcmp, found);
    if (!count) count = match(table, name, strcasecmp, found);
    if (count > 1)
        return error_at(err, table->dialect.header.line,
                        ": columns %u and %u have the same name; ask for one by its number",
                        found[0], found[1]);
    const unsigned long number = count ? found[0] : is_number ? strtoul(name, NULL, 10) : ULONG_MAX;
    if (number >= table_width(table)) return refuse_name(table, name, err);
    *index = (unsigned)number;
    return UNIQD_OK;
}

void table_close(struct text_table *table) {
    if (!table) return;
    for (unsigned i = 0; table->names && i < table->dialect.width; i++) free(table->names[i]);
    free(table->names);
    memory_release(&table->text);
    free(table);
}

/* Reading columns */

/* A late cell can change the decimal mark, and the new mark the type. Nothing changes after it. */
enum { SAMPLE_BYTES = 64 << 10, MOST_PASSES = 3 };

static uniqd_status parse_dtype(const char *dtype, struct column_type *out, uniqd_error *err) {
    if (!dtype) return UNIQD_OK;
    if (strcmp(dtype, "text") == 0) out->content = CONTENT_TEXT;
    if (strcmp(dtype, "datetime") == 0) out->content = CONTENT_TIMESTAMPS;
    for (unsigned type = 0; type < UNIQD_TIME; type++) {
        if (type_size(type) < (type_kind(type) == KIND_FLOAT ? sizeof(float) : 1)) continue;
        if (type_is_complex(type) || strcmp(dtype, type_name(type)) != 0) continue;
        out->content = CONTENT_NUMBERS;
        out->type = type;
        out->may_round = true;
    }
    if (strcmp(dtype, TABLE_EXACT_F64) == 0) {
        out->content = CONTENT_NUMBERS;
        out->type = UNIQD_F64;
    }
    if (out->content) return UNIQD_OK;
    return error_set(
        err, UNIQD_E_INVALID,
        "a column's --dtype is text, datetime, bool, i8 to i64, u8 to u64, f32 or f64");
}

static uniqd_status restart_pass(struct row_parser *parser, uniqd_error *err) {
    parser->tokenizer.next = parser->table->dialect.data;
    parser->pending = (struct pending_rows){0};
    for (struct column_builder *each = parser->builders; each < parser->builders + parser->count;
         each++)
        if (!each->is_done) TRY(builder_restart(each, infer_type(&each->stats, each->asked), err));
    return UNIQD_OK;
}

/* Types are inferred from the first rows, and one full pass nearly always confirms them. */
static uniqd_status parse_columns(struct row_parser *parser, uniqd_error *err) {
    const struct text_cursor *data = &parser->table->dialect.data;
    TRY(restart_pass(parser, err));
    TRY(parse_until(parser, data->at + MIN(data->end - data->at, SAMPLE_BYTES), err));
    for (unsigned passes = 0; passes < MOST_PASSES; passes++) {
        TRY(restart_pass(parser, err));
        TRY(parse_in_parallel(parser, err));
        TRY(parser_check_footer(parser, err));
        unsigned done = 0;
        for (struct column_builder *each = parser->builders;
             each < parser->builders + parser->count; each++)
            done += each->is_done = builder_type_is_final(each);
        if (done == parser->count) return memory_check_file(parser->table->text.start, err);
    }
    return error_set(err, UNIQD_E_SYSTEM, "it changed while it was being read");
}

static uniqd_status finish(const struct text_table *table, struct column_builder *builder,
                           struct column *out, uniqd_error *refusal, uniqd_error *err) {
    uniqd_error cause;
    const uniqd_status status = builder_finish(builder, table->dialect.separator, out, &cause);
    builder_release(builder);
    if (status == UNIQD_OK) return UNIQD_OK;
    if (status != UNIQD_E_INVALID || !refusal) return error_set(err, status, "%s", cause.message);
    *refusal = cause;
    return UNIQD_OK;
}

/* With no indices, the first count columns. */
static uniqd_status read_columns(const struct text_table *table, const unsigned *indices,
                                 unsigned count, const char *dtype, struct column *out,
                                 uniqd_error *refusals, uniqd_error *err) {
    struct column_type asked = {.decimal = table->decimal};
    memset(out, 0, count * sizeof *out);
    TRY(parse_dtype(dtype, &asked, err));
    if (!count) return UNIQD_OK;
    struct row_parser parser;
    uniqd_status status = parser_open(&parser, table, count, err);
    for (unsigned i = 0; i < parser.count; i++)
        parser.builders[i] = (struct column_builder){indices ? indices[i] : i, asked,
                                                     .elements.budget = SPILL_BUDGET / count};
    if (status == UNIQD_OK) status = parse_columns(&parser, err);
    for (unsigned i = 0; status == UNIQD_OK && i < count; i++)
        status = finish(table, &parser.builders[i], &out[i], refusals ? &refusals[i] : NULL, err);
    for (unsigned i = 0; status != UNIQD_OK && i < count; i++) column_release(&out[i]);
    parser_close(&parser);
    return status;
}

uniqd_status table_read(const struct text_table *table, const unsigned *indices, unsigned count,
                        const char *dtype, struct column *out, uniqd_error *err) {
    return read_columns(table, indices, count, dtype, out, NULL, err);
}

uniqd_status table_read_all(const struct text_table *table, const char *dtype, struct column *out,
                            uniqd_error *refusals, uniqd_error *err) {
    return read_columns(table, NULL, table_width(table), dtype, out, refusals, err);
}
