#include "client/cli/table/outline.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/cli/table/value.h"
#include "proto/util/base.h"

enum { SAMPLE_ROWS = 100, NO_SEPARATOR = '\n' };

/* The first rows, as one separator cuts them. */
struct sample {
    char separator;
    unsigned count;
    unsigned usual_cells, usual_rows; /* the commonest number of cells, and the rows with it */
    unsigned width;                   /* of those rows, without columns that are always empty */
    struct sampled_row {
        struct place place;
        unsigned cells, filled;
        unsigned words, values; /* values are numbers, dates and booleans */
        bool starts_empty, follows_gap;
    } rows[SAMPLE_ROWS];
};

static enum value_kind kind_of(struct cell cell) {
    struct value value;
    value_parse(cell, '.', true, &value);
    return value.kind;
}

static bool is_value(enum value_kind kind) { return kind < VALUE_WORD; }

static struct sampled_row summary_of(const struct lines *lines) {
    const struct row *row = &lines->row;
    struct sampled_row summary = {lines_row_place(lines), row->count, row_filled(row),
                                  .starts_empty = !cell_bytes(row->cells[0])};
    for (unsigned i = 0; i < summary.filled; i++) {
        const enum value_kind kind = kind_of(row->cells[i]);
        summary.words += kind == VALUE_WORD;
        summary.values += is_value(kind);
    }
    return summary;
}

static void find_usual_cells(struct sample *sample) {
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

/* A row that cannot be cut is left out, for the reading to report. */
static void take_sample(struct lines *lines, struct place top, char separator, struct sample *out) {
    *out = (struct sample){.separator = separator};
    lines->separator = separator;
    lines->next = top;
    bool follows_gap = false;
    for (unsigned tried = 0; tried < SAMPLE_ROWS; tried++) {
        const uint64_t line = lines->next.line;
        if (lines_read(lines, NULL) != UNIQD_OK) {
            lines->next = lines_row_place(lines);
            place_take_line(&lines->next);
            continue;
        }
        if (!lines->row.count) break;
        struct sampled_row row = summary_of(lines);
        row.follows_gap = follows_gap || row.place.line > line;
        follows_gap = !row.filled;
        if (row.filled || lines->row.has_quotes) out->rows[out->count++] = row;
    }
    find_usual_cells(out);
}

static bool is_plausible(const struct sample *sample, char decimal) {
    if (sample->usual_cells < 2) return false;
    const struct sampled_row *first = &sample->rows[0], *last = &sample->rows[sample->count - 1];
    const bool first_is_usual = first->cells == sample->usual_cells;
    if (sample->separator == decimal) return first_is_usual && first->words;
    /* Blanks also stand within names, and between a date and its time. */
    return sample->separator != ' ' || (!last->words && (first_is_usual || !first->values));
}

static bool is_too_wide(struct lines *lines, struct place top, char separator) {
    lines->separator = separator;
    lines->next = top;
    return lines_read(lines, NULL) != UNIQD_OK && lines->row.count > MAX_COLUMNS;
}

/* The one that cuts the most rows alike. A tie goes to the one that is rarer within cells. */
static void choose_separator(struct lines *lines, struct place top, char decimal,
                             struct sample *best) {
    struct sample sample;
    *best = (struct sample){0};
    for (const char *separator = "\t;,"; *separator; separator++) {
        take_sample(lines, top, *separator, &sample);
        if (is_plausible(&sample, decimal) && sample.usual_rows > best->usual_rows) *best = sample;
    }
    for (const char *separator = "\t;, "; !best->separator && *separator; separator++)
        if (is_too_wide(lines, top, *separator)) best->separator = *separator; /* to be refused */
    if (best->separator) return;
    take_sample(lines, top, NO_SEPARATOR, best);
    take_sample(lines, top, ' ', &sample);
    if (is_plausible(&sample, decimal)) *best = sample;
    /* A separator that cuts only some rows, the first among them, marks a table with ragged rows.
     */
    for (const char *separator = "\t;,"; best->separator == NO_SEPARATOR && *separator;
         separator++) {
        take_sample(lines, top, *separator, &sample);
        if (*separator != decimal && sample.count && sample.rows[0].cells > 1) *best = sample;
    }
}

static bool is_comment(struct cell line) {
    return *line.start == '#' &&
           (cell_bytes(line) == 1 || line.start[1] == ' ' || line.start[1] == '#');
}

/* What stands above a table's rows. */
struct preamble {
    char separator;            /* from Excel's sep=; */
    struct place last_comment; /* after its mark */
};

static uniqd_status skip_preamble(struct place *top, uint64_t skipped_lines, struct preamble *out,
                                  uniqd_error *err) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (top->end - top->at >= 3 && memcmp(top->at, byte_order_mark, 3) == 0) top->at += 3;
    for (struct place next = *top; top->at < top->end; *top = next) {
        const struct cell whole = place_take_line(&next), line = cell_trimmed(whole);
        if (top->line <= skipped_lines || !cell_bytes(line)) continue;
        TRY(cell_check_text(line, top->line, err));
        if (is_comment(line))
            out->last_comment = (struct place){line.start + 1, top->end, top->line};
        else if (cell_bytes(whole) == 5 && strncasecmp(whole.start, "sep=", 4) == 0)
            out->separator = whole.start[4];
        else return UNIQD_OK;
    }
    return error_set(err, UNIQD_E_INVALID, "it has no rows");
}

static bool fits(const struct sample *sample, const struct sampled_row *row) {
    return row->cells >= sample->width && row->filled <= sample->usual_cells;
}

/* A spreadsheet pads a title with separators. */
static bool may_be_title(const struct sample *sample, const struct sampled_row *row) {
    return !fits(sample, row) ||
           (row->filled < sample->width && 2 * (row->words + row->values) <= sample->width + 1);
}

/* Whether a row has only names, and the rows below it have something else. */
static bool heads_values(const struct sample *sample, unsigned index) {
    if (sample->rows[index].values || !sample->rows[index].words) return false;
    unsigned with_values = 0;
    for (unsigned i = index + 1; i < sample->count; i++) with_values += sample->rows[i].values > 0;
    return with_values > 0;
}

/* Lines are passed over only on the way to what is plainly a header. */
static unsigned count_titles(const struct sample *sample) {
    unsigned titles = 0;
    while (titles < sample->count && may_be_title(sample, &sample->rows[titles])) titles++;
    if (titles == sample->count || sample->rows[titles].values) return 0;
    return heads_values(sample, titles) || sample->rows[titles].follows_gap ? titles : 0;
}

/* A name does not come again in its column, as a category does. */
static bool first_word_recurs(struct lines *lines, const struct sample *sample) {
    lines->next = sample->rows[0].place;
    if (lines_read(lines, NULL) != UNIQD_OK) return false;
    unsigned column = 0;
    while (column < lines->row.count && kind_of(lines->row.cells[column]) != VALUE_WORD) column++;
    if (column == lines->row.count) return false;
    char *word = strndup(lines->row.cells[column].start, cell_bytes(lines->row.cells[column]));
    lines->lacked_memory |= !word;
    bool recurs = false;
    for (unsigned i = 1; word && !recurs && i < sample->count; i++)
        recurs = lines_read(lines, NULL) == UNIQD_OK && column < lines->row.count &&
                 cell_is(lines->row.cells[column], word);
    free(word);
    return recurs;
}

enum verdict { IS_DATA, IS_HEADER, MAY_BE_HEADER };

static enum verdict judge_first_row(struct lines *lines, const struct sample *sample) {
    const struct sampled_row *first = &sample->rows[0];
    if (heads_values(sample, 0)) return IS_HEADER;
    if (first->words && !first->values)
        return sample->width > 1 && !may_be_title(sample, first) ? IS_HEADER : MAY_BE_HEADER;
    if (first->words) return first_word_recurs(lines, sample) ? IS_DATA : MAY_BE_HEADER;
    /* pandas numbers the columns that have no name, and leaves the corner empty. */
    return first->starts_empty && first->values && first->values == sample->width - 1
               ? MAY_BE_HEADER
               : IS_DATA;
}

/* numpy.savetxt() writes its header as a comment. */
static bool names_columns(struct lines *lines, struct place comment, const struct sample *sample) {
    if (!comment.at || sample->width < 2 || sample->separator == ' ') return false;
    lines->next = comment;
    if (lines_read(lines, NULL) != UNIQD_OK || lines->row.line != comment.line) return false;
    const struct sampled_row row = summary_of(lines);
    return row.filled == sample->width && row.words == sample->width;
}

static uniqd_status refuse_first_row(const struct sample *sample, uniqd_error *err) {
    const struct sampled_row *first = sample->rows, *usual = first;
    while (usual->cells != sample->usual_cells) usual++;
    return error_at(
        err, first->place.line,
        " has %s, but line %" PRIu64 " has %u; if the table starts there, say "
        "--skip-lines %" PRIu64 "%s",
        text_counted(first->cells, "cell").text, usual->place.line, usual->cells,
        usual->place.line - 1,
        sample->separator == ',' && first->cells == 1 ? "; for decimal commas, --decimal ," : "");
}

/* A row above the first that was sampled can only be empty, or one that cannot be cut. */
static uniqd_status check_top(struct lines *lines, struct place top, uniqd_error *err) {
    lines->next = top;
    do TRY(lines_read(lines, err));
    while (lines->row.count && !row_filled(&lines->row));
    return UNIQD_OK;
}

static uniqd_status guess_outline(struct lines *lines, struct place text,
                                  const struct table_options *options, struct outline *out,
                                  uniqd_error *err) {
    struct preamble preamble = {0};
    TRY(skip_preamble(&text, options->skipped_lines, &preamble, err));
    struct sample sample;
    const char separator = (char)(options->separator ? options->separator : preamble.separator);
    if (separator) take_sample(lines, text, separator, &sample);
    else choose_separator(lines, text, options->decimal, &sample);
    lines->separator = sample.separator;

    const bool starts_at_top = options->skipped_lines || options->header == HEADER_ABSENT;
    const unsigned titles = starts_at_top ? 0 : count_titles(&sample);
    if (!titles) TRY(check_top(lines, text, err));
    if (!sample.count) return error_set(err, UNIQD_E_INVALID, "it has no rows");
    const struct sampled_row *first = &sample.rows[titles];
    if (!fits(&sample, first)) return refuse_first_row(&sample, err);

    enum verdict verdict = options->header == HEADER_ABSENT ? IS_DATA : IS_HEADER;
    if (options->header == HEADER_GUESSED && !titles) verdict = judge_first_row(lines, &sample);
    *out = (struct outline){sample.separator, sample.usual_cells,
                            MAX(MAX(sample.width, first->filled), 1), .data = text};
    if (options->header == HEADER_GUESSED && verdict != IS_HEADER &&
        names_columns(lines, preamble.last_comment, &sample)) {
        out->header = preamble.last_comment;
    } else if (verdict != IS_DATA) {
        out->header = lines->next = first->place;
        out->header_is_unsure = verdict == MAY_BE_HEADER;
        TRY(lines_read(lines, err));
        out->data = lines->next;
    }
    /* Where the header alone has a trailing separator, or lacks it, the rows decide. */
    if (sample.usual_rows == 1 && titles + 1 < sample.count && out->header.at &&
        fits(&sample, first + 1))
        out->cells = first[1].cells;
    return UNIQD_OK;
}

/* A guess that could not read a row says nothing about the file. */
uniqd_status outline_find(struct lines *lines, struct place text,
                          const struct table_options *options, struct outline *out,
                          uniqd_error *err) {
    const uniqd_status status = guess_outline(lines, text, options, out, err);
    return lines->lacked_memory ? error_set(err, UNIQD_E_NOMEM, "no memory to find its layout")
                                : status;
}
