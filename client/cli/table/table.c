#include "client/cli/table/table.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "client/cli/table/source.h"
#include "client/cli/table/spill.h"
#include "proto/util/base.h"

enum { LISTED_NAMES_BYTES = 100 };

static uniqd_status copy_stream(FILE *file, const char *taken, size_t taken_bytes,
                                struct spill *spill, uniqd_error *err) {
    TRY(spill_add(spill, taken, taken_bytes, err));
    for (bool is_first = true; !feof(file); is_first = false) {
        TRY(spill_make_room(spill, err));
        spill->used += fread(spill->buffer.start + spill->used, 1, SPILL_STEP, file);
        if (ferror(file)) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read it");
        if (!is_first) continue;
        /* Binary data, which may be endless, is refused for its first line. */
        struct place start = {spill->buffer.start, spill->buffer.start + spill->used, 1};
        const struct cell line = place_take_line(&start);
        if (memchr(line.start, 0, cell_bytes(line))) return cell_check_text(line, 1, err);
    }
    return UNIQD_OK;
}

/* Columns may be read more than once, so a stream is copied. */
static uniqd_status load_text(FILE *file, const char *taken, size_t taken_bytes,
                              struct region *memory, struct place *out, uniqd_error *err) {
    const off_t offset = ftello(file) - (off_t)taken_bytes;
    struct stat facts;
    if (offset >= 0 && fstat(fileno(file), &facts) == 0 && S_ISREG(facts.st_mode) &&
        offset < facts.st_size &&
        memory_map(fileno(file), (uint64_t)facts.st_size, "a table", memory, NULL) == UNIQD_OK) {
        *out = (struct place){memory->start + offset, memory->start + facts.st_size, 1};
        return UNIQD_OK;
    }
    struct spill spill = {.budget = SPILL_BUDGET};
    uniqd_status status = copy_stream(file, taken, taken_bytes, &spill, err);
    const uint64_t bytes = spill_bytes(&spill);
    if (status == UNIQD_OK) status = spill_finish(&spill, memory, err);
    if (status == UNIQD_OK) *out = (struct place){memory->start, memory->start + bytes, 1};
    spill_release(&spill);
    return status;
}

static uniqd_status read_names(struct table *table, struct lines *lines, uniqd_error *err) {
    table->names = calloc(table->outline.width, sizeof *table->names);
    if (!table->names) return error_set(err, UNIQD_E_NOMEM, "no memory for its columns' names");
    lines->row.count = 0;
    lines->next = table->outline.header;
    if (table_has_header(table)) TRY(lines_read(lines, err));
    for (unsigned i = 0; i < table->outline.width; i++) {
        char number[16];
        struct cell name = {number, number + snprintf(number, sizeof number, "%u", i)};
        if (i < lines->row.count && cell_bytes(cell_trimmed(lines->row.cells[i])))
            name = cell_trimmed(lines->row.cells[i]);
        TRY(cell_check_text(name, table->outline.header.line, err));
        table->names[i] = strndup(name.start, cell_bytes(name));
        if (!table->names[i]) return error_set(err, UNIQD_E_NOMEM, "no memory for a column's name");
    }
    return UNIQD_OK;
}

uniqd_status table_open(FILE *file, const char *taken, size_t taken_bytes,
                        const struct table_options *options, struct table **out, uniqd_error *err) {
    struct table *table = calloc(1, sizeof *table);
    if (!table) return error_set(err, UNIQD_E_NOMEM, "no memory for a table");
    table->decimal = options->decimal;
    struct lines lines;
    struct place text;
    uniqd_status status = lines_open(&lines, err);
    if (status == UNIQD_OK) status = load_text(file, taken, taken_bytes, &table->text, &text, err);
    if (status == UNIQD_OK) status = outline_find(&lines, text, options, &table->outline, err);
    if (status == UNIQD_OK) status = read_names(table, &lines, err);
    lines_close(&lines);
    if (status == UNIQD_OK) *out = table;
    else table_close(table);
    return status;
}

unsigned table_width(const struct table *table) { return table->outline.width; }
bool table_has_header(const struct table *table) { return table->outline.header.at; }
const char *table_name(const struct table *table, unsigned index) { return table->names[index]; }

uniqd_status table_check_header(const struct table *table, uniqd_error *err) {
    if (!table->outline.header_is_unsure) return UNIQD_OK;
    return error_at(err, table->outline.header.line,
                    " may be a header or data; say --header yes or --header no");
}

static uniqd_status refuse_name(const struct table *table, const char *name, uniqd_error *err) {
    const struct phrase typed = cell_quoted((struct cell){name, name + strlen(name)});
    const unsigned width = table_width(table);
    if (!table_has_header(table))
        return error_set(err, UNIQD_E_INVALID,
                         "it has no column %s: its first row reads as data, so its columns are 0 "
                         "to %u; --header yes takes that row for names",
                         typed.text, width - 1);
    struct guess guess = {.typed = name};
    char listed[LISTED_NAMES_BYTES] = "";
    unsigned shown = 0;
    for (unsigned i = 0; i < width; i++) {
        guess_offer(&guess, table->names[i]);
        const size_t used = strlen(listed);
        if (shown == i && used + strlen(table->names[i]) + sizeof ", " <= sizeof listed)
            snprintf(listed + used, sizeof listed - used, "%s%s", shown++ ? ", " : "",
                     table->names[i]);
    }
    if (guess.nearest)
        return error_set(err, UNIQD_E_INVALID, "it has no column %s; did you mean '%s'?",
                         typed.text, guess.nearest);
    return error_at(err, table->outline.header.line, " names no column %s, but %s%s", typed.text,
                    listed, shown < width ? ", ..." : "");
}

/* How many columns have the name. The first two go in found. */
static unsigned match(const struct table *table, const char *name,
                      int (*compare)(const char *, const char *), unsigned found[2]) {
    unsigned count = 0;
    for (unsigned i = 0; i < table_width(table) && count < 2; i++)
        if (compare(table->names[i], name) == 0) found[count++] = i;
    return count;
}

uniqd_status table_find(const struct table *table, const char *name, unsigned *index,
                        uniqd_error *err) {
    /* Whoever asks for a word in the first row takes that row for a header. */
    const bool is_number = text_is_digits(name);
    if (is_number) TRY(table_check_header(table, err));
    unsigned found[2], count = match(table, name, strcmp, found);
    if (!count) count = match(table, name, strcasecmp, found);
    if (count > 1)
        return error_at(err, table->outline.header.line,
                        ": columns %u and %u have the same name; ask for one by its number",
                        found[0], found[1]);
    const unsigned long number = count ? found[0] : is_number ? strtoul(name, NULL, 10) : ULONG_MAX;
    if (number >= table_width(table)) return refuse_name(table, name, err);
    *index = (unsigned)number;
    return UNIQD_OK;
}

void table_close(struct table *table) {
    if (!table) return;
    for (unsigned i = 0; table->names && i < table->outline.width; i++) free(table->names[i]);
    free(table->names);
    memory_release(&table->text);
    free(table);
}
