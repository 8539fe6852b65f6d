#include "client/cli/table/dialect.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/cli/table/value.h"
#include "proto/util/base.h"

enum { SAMPLE_ROWS = 100, NO_SEPARATOR = '\n' };

/* The first rows, as one candidate separator splits them. */
struct row_sample {
    char separator;
    unsigned count;
    unsigned usual_cells, usual_rows; /* the commonest number of cells, and the rows with it */
    unsigned width;                   /* of those rows, without columns that are always empty */
    struct sampled_row {
        struct text_cursor cursor;
        unsigned cells, filled;
        unsigned words, values; /* values are numbers, dates and booleans */
        bool starts_empty, follows_gap;
    } rows[SAMPLE_ROWS];
};

static enum cell_kind kind_of(struct cell cell) {
    struct cell_value value;
    value_parse(cell, '.', true, &value);
    return value.kind;
}

static bool is_value(enum cell_kind kind) { return kind < VALUE_WORD; }

static struct sampled_row summary_of(const struct tokenizer *tokenizer) {
    const struct table_row *row = &tokenizer->row;
    struct sampled_row summary = {tokenizer_row_start(tokenizer), row->count, row_filled(row),
                                  .starts_empty = !cell_bytes(row->cells[0])};
    for (unsigned i = 0; i < summary.filled; i++) {
        const enum cell_kind kind = kind_of(row->cells[i]);
        summary.words += kind == VALUE_WORD;
        summary.values += is_value(kind);
    }
    return summary;
}

static void find_usual_cells(struct row_sample *sample) {
    for (unsigned i = 0; i < sample->count; i++) {
        unsigned alike = 0;
        for (unsigned j = 0; j < sample->count; j++)
            alike += sample->rows[j].cells == sample->rows[i].cells;
        if (alike <= sample->usual_rows) continue;
        sample->usual_rows = alike;
        sample->usual_cells = sample->rows[i].cells;
    }
    for (unsigned i = 0; i < sample->count; i++)
        if (sample->rows[i].cells == sample->usual_cells)
            sample->width = MAX(sample->width, sample->rows[i].filled);
}

/* A row that cannot be tokenized is left out, for the parser to report. */
static void take_sample(struct tokenizer *tokenizer, struct text_cursor top, char separator,
                        struct row_sample *out) {
    *out = (struct row_sample){.separator = separator};
    tokenizer->separator = separator;
    tokenizer->next = top;
    bool follows_gap = false;
    for (unsigned tried = 0; tried < SAMPLE_ROWS; tried++) {
        const uint64_t line = tokenizer->next.line;
        if (tokenizer_next_row(tokenizer, NULL) != UNIQD_OK) {
            tokenizer->next = tokenizer_row_start(tokenizer);
            cursor_take_line(&tokenizer->next);
            continue;
        }
        if (!tokenizer->row.count) break;
        struct sampled_row row = summary_of(tokenizer);
        row.follows_gap = follows_gap || row.cursor.line > line;
        follows_gap = !row.filled;
        if (row.filled || tokenizer->row.has_quotes) out->rows[out->count++] = row;
    }
    find_usual_cells(out);
}

static bool is_plausible(const struct row_sample *sample, char decimal) {
    if (sample->usual_cells < 2) return false;
    const struct sampled_row *first = &sample->rows[0], *last = &sample->rows[sample->count - 1];
    const bool first_is_usual = first->cells == sample->usual_cells;
    if (sample->separator == decimal) return first_is_usual && first->words;
    /* Blanks also stand within names, and between a date and its time. */
    return sample->separator != ' ' || (!last->words && (first_is_usual || !first->values));
}

static bool is_too_wide(struct tokenizer *tokenizer, struct text_cursor top, char separator) {
    tokenizer->separator = separator;
    tokenizer->next = top;
    return tokenizer_next_row(tokenizer, NULL) != UNIQD_OK && tokenizer->row.count > MAX_COLUMNS;
}

/* Picks the one that gives the most rows of equal width. A tie goes to the rarer within cells. */
static void choose_separator(struct tokenizer *tokenizer, struct text_cursor top, char decimal,
                             struct row_sample *best) {
    struct row_sample sample;
    *best = (struct row_sample){0};
    for (const char *separator = "\t;,"; *separator; separator++) {
        take_sample(tokenizer, top, *separator, &sample);
        if (is_plausible(&sample, decimal) && sample.usual_rows > best->usual_rows) *best = sample;
    }
    for (const char *separator = "\t;, "; !best->separator && *separator; separator++)
        if (is_too_wide(tokenizer, top, *separator))
            best->separator = *separator; /* to be refused */
    if (best->separator) return;
    take_sample(tokenizer, top, NO_SEPARATOR, best);
    take_sample(tokenizer, top, ' ', &sample);
    if (is_plausible(&sample, decimal)) *best = sample;
    /* One that splits only some rows, the first among them, marks a table with ragged rows. */
    for (const char *separator = "\t;,"; best->separator == NO_SEPARATOR && *separator;
         separator++) {
        take_sample(tokenizer, top, *separator, &sample);
        if (*separator != decimal && sample.count && sample.rows[0].cells > 1) *best = sample;
    }
}

static bool is_comment(struct cell line) {
    return *line.start == '#' &&
           (cell_bytes(line) == 1 || line.start[1] == ' ' || line.start[1] == '#');
}

/* What stands above a table's rows. */
struct preamble {
    char separator;                  /* from Excel's sep=; */
    struct text_cursor last_comment; /* after its mark */
};

static uniqd_status skip_preamble(struct text_cursor *top, uint64_t skipped_lines,
                                  struct preamble *out, uniqd_error *err) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (top->end - top->at >= 3 && memcmp(top->at, byte_order_mark, 3) == 0) top->at += 3;
    for (struct text_cursor next = *top; top->at < top->end; *top = next) {
        const struct cell whole = cursor_take_line(&next), line = cell_trimmed(whole);
        if (top->line <= skipped_lines || !cell_bytes(line)) continue;
        TRY(cell_check_text(line, top->line, err));
        if (is_comment(line))
            out->last_comment = (struct text_cursor){line.start + 1, top->end, top->line};
        else if (cell_bytes(whole) == 5 && strncasecmp(whole.start, "sep=", 4) == 0)
            out->separator = whole.start[4];
        else return UNIQD_OK;
    }
    return error_set(err, UNIQD_E_INVALID, "it has no rows");
}

static bool fits(const struct row_sample *sample, const struct sampled_row *row) {
    return row->cells >= sample->width && row->filled <= sample->usual_cells;
}

/* A spreadsheet pads a title with separators. */
static bool may_be_title(const struct row_sample *sample, const struct sampled_row *row) {
    return !fits(sample, row) ||
           (row->filled < sample->width && 2 * (row->words + row->values) <= sample->width + 1);
}

/* Whether a row has only names, and the rows below it have something else. */
static bool heads_values(const struct row_sample *sample, unsigned index) {
    if (sample->rows[index].values || !sample->rows[index].words) return false;
    unsigned with_values = 0;
    for (unsigned i = index + 1; i < sample->count; i++) with_values += sample->rows[i].values > 0;
    return with_values > 0;
}

/* Lines are passed over only on the way to what is plainly a header. */
static unsigned count_titles(const struct row_sample *sample) {
    unsigned titles = 0;
    while (titles < sample->count && may_be_title(sample, &sample->rows[titles])) titles++;
    if (titles == sample->count || sample->rows[titles].values) return 0;
    return heads_values(sample, titles) || sample->rows[titles].follows_gap ? titles : 0;
}

/* A name does not come again in its column, as a category does. */
static bool first_word_recurs(struct tokenizer *tokenizer, const struct row_sample *sample) {
    tokenizer->next = sample->rows[0].cursor;
    if (tokenizer_next_row(tokenizer, NULL) != UNIQD_OK) return false;
    unsigned column = 0;
    while (column < tokenizer->row.count && kind_of(tokenizer->row.cells[column]) != VALUE_WORD)
        column++;
    if (column == tokenizer->row.count) return false;
    char *word =
        strndup(tokenizer->row.cells[column].start, cell_bytes(tokenizer->row.cells[column]));
    tokenizer->lacked_memory |= !word;
    bool recurs = false;
    for (unsigned i = 1; word && !recurs && i < sample->count; i++)
        recurs = tokenizer_next_row(tokenizer, NULL) == UNIQD_OK && column < tokenizer->row.count &&
                 cell_is(tokenizer->row.cells[column], word);
    free(word);
    return recurs;
}

enum first_row_kind { IS_DATA, IS_HEADER, MAY_BE_HEADER };

static enum first_row_kind classify_first_row(struct tokenizer *tokenizer,
                                              const struct row_sample *sample) {
    const struct sampled_row *first = &sample->rows[0];
    if (heads_values(sample, 0)) return IS_HEADER;
    if (first->words && !first->values)
        return sample->width > 1 && !may_be_title(sample, first) ? IS_HEADER : MAY_BE_HEADER;
    if (first->words) return first_word_recurs(tokenizer, sample) ? IS_DATA : MAY_BE_HEADER;
    /* pandas numbers the columns that have no name, and leaves the corner empty. */
    return first->starts_empty && first->values && first->values == sample->width - 1
               ? MAY_BE_HEADER
               : IS_DATA;
}

/* numpy.savetxt() writes its header as a comment. */
static bool names_columns(struct tokenizer *tokenizer, struct text_cursor comment,
                          const struct row_sample *sample) {
    if (!comment.at || sample->width < 2 || sample->separator == ' ') return false;
    tokenizer->next = comment;
    if (tokenizer_next_row(tokenizer, NULL) != UNIQD_OK || tokenizer->row.line != comment.line)
        return false;
    const struct sampled_row row = summary_of(tokenizer);
    return row.filled == sample->width && row.words == sample->width;
}

static uniqd_status refuse_first_row(const struct row_sample *sample, uniqd_error *err) {
    const struct sampled_row *first = sample->rows, *usual = first;
    while (usual->cells != sample->usual_cells) usual++;
    return error_at(
        err, first->cursor.line,
        " has %s, but line %" PRIu64 " has %u; if the table starts there, say "
        "--skip-lines %" PRIu64 "%s",
        text_counted(first->cells, "cell").text, usual->cursor.line, usual->cells,
        usual->cursor.line - 1,
        sample->separator == ',' && first->cells == 1 ? "; for decimal commas, --decimal ," : "");
}

/* A row above the first that was sampled can only be empty or malformed. */
static uniqd_status check_top(struct tokenizer *tokenizer, struct text_cursor top,
                              uniqd_error *err) {
    tokenizer->next = top;
    do TRY(tokenizer_next_row(tokenizer, err));
    while (tokenizer->row.count && !row_filled(&tokenizer->row));
    return UNIQD_OK;
}

static uniqd_status detect(struct tokenizer *tokenizer, struct text_cursor text,
                           const struct table_options *options, struct dialect *out,
                           uniqd_error *err) {
    struct preamble preamble = {0};
    TRY(skip_preamble(&text, options->skipped_lines, &preamble, err));
    struct row_sample sample;
    const char separator = (char)(options->separator ? options->separator : preamble.separator);
    if (separator) take_sample(tokenizer, text, separator, &sample);
    else choose_separator(tokenizer, text, options->decimal, &sample);
    tokenizer->separator = sample.separator;

    const bool starts_at_top = options->skipped_lines || options->header == HEADER_ABSENT;
    const unsigned titles = starts_at_top ? 0 : count_titles(&sample);
    if (!titles) TRY(check_top(tokenizer, text, err));
    if (!sample.count) return error_set(err, UNIQD_E_INVALID, "it has no rows");
    const struct sampled_row *first = &sample.rows[titles];
    if (!fits(&sample, first)) return refuse_first_row(&sample, err);

    enum first_row_kind kind = options->header == HEADER_ABSENT ? IS_DATA : IS_HEADER;
    if (options->header == HEADER_GUESSED && !titles) kind = classify_first_row(tokenizer, &sample);
    *out = (struct dialect){sample.separator, sample.usual_cells,
                            MAX(MAX(sample.width, first->filled), 1), .data = text};
    if (options->header == HEADER_GUESSED && kind != IS_HEADER &&
        names_columns(tokenizer, preamble.last_comment, &sample)) {
        out->header = preamble.last_comment;
    } else if (kind != IS_DATA) {
        out->header = tokenizer->next = first->cursor;
        out->header_is_unsure = kind == MAY_BE_HEADER;
        TRY(tokenizer_next_row(tokenizer, err));
        out->data = tokenizer->next;
    }
    /* Where the header alone has a trailing separator, or lacks it, the rows decide. */
    if (sample.usual_rows == 1 && titles + 1 < sample.count && out->header.at &&
        fits(&sample, first + 1))
        out->cells = first[1].cells;
    return UNIQD_OK;
}

/* After a failed allocation, the detection says nothing about the file. */
uniqd_status dialect_detect(struct tokenizer *tokenizer, struct text_cursor text,
                            const struct table_options *options, struct dialect *out,
                            uniqd_error *err) {
    const uniqd_status status = detect(tokenizer, text, options, out, err);
    return tokenizer->lacked_memory ? error_set(err, UNIQD_E_NOMEM, "no memory to find its layout")
                                    : status;
}
