#include "client/cli/table/dialect.h"

#include <stdlib.h>

#include "client/cli/table/sample.h"
#include "client/cli/table/utf8.h"
#include "client/cli/table/value.h"
#include "proto/util/base.h"

struct detection {
    const struct table_options *options;
    struct dialect *dialect;
    struct notes *notes;
    struct table_row *scratch;

    struct cell rest;         /* from the first line that is neither blank nor a comment */
    const char *top;          /* below the lines that --skip-lines names */
    const char *gap;          /* where the blank lines right above the rest start */
    const char *last_comment; /* after its mark */
    char declared[2];         /* the separator in Excel's sep=; */
    struct row_sample sample;
};

static unsigned long long line_of(const struct detection *detection, const char *place) {
    return line_number(detection->dialect->text, place);
}

/* What stands above the table */

static bool is_comment(struct cell line) {
    return *line.start == '#' &&
           (cell_bytes(line) == 1 || is_blank(line.start[1]) || line.start[1] == '#');
}

static uniqd_status skip_preamble(struct detection *detection, uniqd_error *err) {
    const struct table_options *options = detection->options;
    struct cell *rest = &detection->rest;
    *rest = past_byte_order_mark(*rest);
    for (uint64_t i = 0; i < options->skipped_lines && cell_bytes(*rest); i++) take_line(rest);
    detection->top = detection->gap = rest->start;
    for (struct cell next = *rest; cell_bytes(*rest); *rest = next) {
        const struct cell whole = take_line(&next), line = cell_trimmed(whole);
        if (cell_bytes(whole) == 5 && strncasecmp(whole.start, "sep=", 4) == 0) {
            *detection->declared = whole.start[4];
            detection->top = detection->gap = next.start;
        } else if (cell_bytes(line) && is_comment(line) && !options->skips_lines) {
            detection->last_comment = line.start + 1;
            detection->gap = next.start;
        } else if (cell_bytes(line) || memchr(whole.start, '\t', cell_bytes(whole))) {
            return check_utf8(detection->dialect->text, line, err);
        }
    }
    return error_set(err, UNIQD_E_INVALID, "it has no rows");
}

static struct row_evidence weigh(const struct detection *detection, const struct row_sample *sample,
                                 unsigned index) {
    return sample_weigh(sample, sample->rows[index].text.start, index + 1,
                        detection->options->selector);
}

/* A spreadsheet pads a title with separators. */
static bool may_be_title(const struct row_sample *sample, const struct sampled_row *row) {
    const unsigned width = sample->usual_filled;
    return row->cells < width || (row->occupied < width && 2 * row->occupied <= width + 1);
}

/* Rows are passed over only on the way to what is plainly a header. */
static unsigned count_titles(const struct detection *detection, const struct row_sample *sample) {
    if (detection->options->skips_lines || detection->options->header) return 0;
    unsigned titles = 0;
    while (titles < sample->count && may_be_title(sample, &sample->rows[titles])) titles++;
    if (!titles || titles == sample->count || weigh(detection, sample, 0).has_name) return 0;
    const struct row_evidence next = weigh(detection, sample, titles);
    return !next.for_data && (next.for_header || next.has_name) ? titles : 0;
}

/* A lone name must be in R's quotes, as it may head decimal commas or lists such as a;b. */
static bool has_short_header(const struct detection *detection, const struct row_sample *sample) {
    const struct sampled_row *first = sample->rows;
    if (sample->count < 2 || detection->options->header == HEADER_ABSENT) return false;
    unsigned filled = 0;
    for (unsigned i = 1; i < sample->count; i++) {
        if (sample->rows[i].cells != first->cells + 1) return false;
        filled = MAX(filled, sample->rows[i].filled);
    }
    if (filled <= first->cells) return false;
    return first->starts_quoted || ((first->cells > 1 || *sample->separator.text == '\t') &&
                                    !weigh(detection, sample, 0).values);
}

/* The separator */

static void take_sample(const struct detection *detection, const char *mark,
                        struct row_sample *out) {
    struct separator separator = {.ignores_quotes = detection->options->ignores_quotes};
    snprintf(separator.text, sizeof separator.text, "%s", mark);
    sample_take(detection->rest, separator, detection->scratch, out);
}

static bool explains_top(const struct detection *detection, const struct row_sample *sample) {
    return count_titles(detection, sample) || has_short_header(detection, sample);
}

/* The more rows it cuts alike, the higher; 0 if it is no separator here. */
static unsigned rate_mark(const struct detection *detection, const struct row_sample *sample) {
    const char mark = *sample->separator.text;
    const unsigned first = sample->rows[0].cells;
    if (first < 2 && sample->usual_cells < 2) return 0;
    if (mark == detection->options->decimal &&
        (first != sample->usual_cells || !weigh(detection, sample, 0).words))
        return 0;
    const unsigned alike = sample->usual_cells > 1 ? sample->usual_rows : 0;
    if (first > 1 || explains_top(detection, sample))
        return 2 * SAMPLE_ROWS + alike - sample->stray_quotes;
    return mark == ',' || mark == '\t' ? alike : 0; /* the others are common in a single column */
}

/* Blanks also stand within names, and between a date and its time. */
static bool blanks_separate(const struct detection *detection, const struct row_sample *sample) {
    if (sample->usual_cells < 2 && sample->rows[0].cells < 2) return false;
    if (sample->count == 2 && sample->rows[1].cells < 2) return false;
    struct cell last = sample->rows[sample->count - 1].text;
    const struct row_evidence row = weigh(detection, sample, sample->count - 1);
    const bool is_regular =
        sample->rows[0].cells == sample->usual_cells || explains_top(detection, sample);
    const bool is_csv = detection->options->expects_header;
    if (!row.words && !row.lookalikes && !is_csv) return sample->usual_cells > 1;
    if (!is_regular || row.values == row.lookalikes || sample->usual_rows + 1 < sample->count ||
        (row.words && is_csv && !sample->rows[0].starts_quoted) ||
        timestamp_parse_any(cell_trimmed(take_line(&last)), false, &(struct timestamp){0}))
        return false;
    notes_add(detection->notes, "split its rows at blanks (--separator)");
    return true;
}

static void choose_separator(struct detection *detection) {
    static const char *const marks[] = {"\t", ";", ",", "|"}; /* the first wins a tie */
    struct row_sample sample;
    unsigned best = 0;
    bool is_tied = false;
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        take_sample(detection, marks[i], &sample);
        const unsigned rating = rate_mark(detection, &sample);
        if (!rating || rating < best) continue;
        is_tied = rating == best;
        if (!is_tied) detection->sample = sample;
        best = rating;
    }
    if (is_tied)
        notes_add(detection->notes, "split its rows at '%s' (--separator)",
                  detection->sample.separator.text);
    if (best) return;
    take_sample(detection, RUNS_OF_BLANKS, &detection->sample);
    if (!blanks_separate(detection, &detection->sample))
        take_sample(detection, NO_SEPARATOR, &detection->sample);
}

static void find_blanks_after_separators(struct detection *detection, unsigned titles) {
    const struct row_sample *sample = &detection->sample;
    bool has_loose = false, has_tight = false;
    for (unsigned i = titles; i < sample->count; i++) {
        has_loose |= sample->rows[i].has_loose_separator;
        has_tight |= sample->rows[i].has_tight_separator;
    }
    if (!has_loose || *sample->separator.text == ' ') return;
    detection->dialect->separator.takes_blanks = !has_tight;
    if (!has_tight) notes_add(detection->notes, "skipped the blanks after its separators");
    else if (sample->rows[titles].has_loose_separator && !sample->rows[titles].has_tight_separator)
        notes_add(detection->notes, "kept the blanks that follow only some of its separators");
}

/* The header */

/* numpy.savetxt() writes its header as a comment. */
static bool comment_is_header(const struct detection *detection, struct row_evidence first) {
    const struct row_sample *sample = &detection->sample;
    if (!detection->last_comment || first.for_header || first.has_name) return false;
    const struct row_evidence comment =
        sample_weigh(sample, detection->last_comment, sample->count, detection->options->selector);
    if (comment.words != sample->usual_filled || comment.values) return false;
    return comment.has_name || (comment.words > 1 && *sample->separator.text != ' ');
}

/* Digits are a column's number, unless there is no such column and the row has them. */
static bool asks_by_name(const struct detection *detection, struct row_evidence first) {
    const char *selector = detection->options->selector;
    if (!selector) return false;
    if (selector_has_name(selector)) return true;
    return first.has_name && strtoull(selector, NULL, 10) >= detection->sample.usual_cells;
}

/* pandas and R leave the corner above the names of the rows empty. */
static bool has_empty_corner(const struct detection *detection) {
    const struct sampled_row *first = detection->sample.rows;
    return first->cells > 1 && first->starts_empty && first->occupied + 1 == first->cells;
}

/* Above text nothing tells a header with gaps from a padded title, or from the upper half of a
 * header. Gives the row below it that could be the real one, or NULL. */
static const struct sampled_row *rival_header(const struct detection *detection) {
    const struct row_sample *sample = &detection->sample;
    if (detection->options->skips_lines) return NULL;
    const unsigned named = sample->rows[0].occupied + sample->rows[0].starts_empty;
    for (unsigned i = 1; i < sample->count; i++) {
        const struct sampled_row *row = &sample->rows[i];
        if (may_be_title(sample, row)) continue;
        const bool fills_gaps = row->occupied > named && row->cells <= sample->rows[0].cells;
        return fills_gaps && !weigh(detection, sample, i).values ? row : NULL;
    }
    return NULL;
}

static uniqd_status judge_first_row(const struct detection *detection, struct row_evidence first,
                                    bool *is_header, uniqd_error *err) {
    const struct row_sample *sample = &detection->sample;
    const unsigned long long line = line_of(detection, detection->rest.start);
    const bool has_marks = *sample->separator.text && *sample->separator.text != ' ';
    const bool is_wide = MAX(sample->rows[0].cells, sample->usual_cells) > 1;
    const bool has_only_words = first.words && !first.values && is_wide;
    const struct sampled_row *rival =
        has_only_words && !first.for_header ? rival_header(detection) : NULL;
    if (rival && !detection->options->keeps_unsure_row) {
        const unsigned long long below = line_of(detection, rival->text.start);
        return error_at(err, line,
                        " leaves columns unnamed, so the header may be line %llu; say "
                        "--skip-lines %llu if it is, or else --header yes or --header no",
                        below, below - 1);
    }
    *is_header = first.for_header || (has_only_words && !rival);
    if (*is_header) {
        if (first.for_header == first.stand_ins || first.for_data)
            notes_add(detection->notes, "took line %llu for the header (--header)", line);
        return UNIQD_OK;
    }
    const bool is_data = !first.words && !has_empty_corner(detection) &&
                         (first.for_data || !first.values || sample->count == 1);
    if (!is_data && !detection->options->keeps_unsure_row)
        return error_at(err, line, " may be a header or data; say --header yes or --header no");
    /* A bare list of numbers is not expected to have names. */
    if (!is_data || detection->options->expects_header || (has_marks && sample->count > 1))
        notes_add(detection->notes, "took line %llu for data, not for a header (--header)", line);
    return UNIQD_OK;
}

/* Units, or the lower level of pandas' columns. Only the types of the others would show it. */
static void note_second_header(const struct detection *detection, unsigned index) {
    const struct row_sample *sample = &detection->sample;
    if (index >= sample->count) return;
    const struct row_evidence row = weigh(detection, sample, index);
    if (!row.values && row.for_header > row.stand_ins)
        notes_add(detection->notes, "took line %llu for data, though it may be more of the header",
                  line_of(detection, sample->rows[index].text.start));
}

static uniqd_status find_header(struct detection *detection, unsigned titles, uniqd_error *err) {
    const struct row_sample *sample = &detection->sample;
    struct dialect *dialect = detection->dialect;
    const enum table_header given = detection->options->header;
    dialect->has_row_names = !titles && has_short_header(detection, sample);
    if (dialect->has_row_names)
        notes_add(detection->notes, "took the first column for row names, as the header is short");
    bool is_header = given == HEADER_PRESENT || titles || dialect->has_row_names;
    if (!is_header && given == HEADER_GUESSED) {
        const struct row_evidence first = weigh(detection, sample, 0);
        if (comment_is_header(detection, first)) {
            dialect->header = (struct cell){detection->last_comment, detection->gap};
            notes_add(detection->notes, "took the comment on line %llu for the header (--header)",
                      line_of(detection, detection->last_comment));
            return UNIQD_OK;
        }
        is_header = asks_by_name(detection, first);
        if (!is_header) TRY(judge_first_row(detection, first, &is_header, err));
    }
    if (!is_header) return UNIQD_OK;
    dialect->header = sample->rows[titles].text;
    dialect->data = dialect->header.end;
    note_second_header(detection, titles + 1);
    return UNIQD_OK;
}

/* The columns */

static uniqd_status refuse_narrow_header(const struct detection *detection, uniqd_error *err) {
    const struct row_sample *sample = &detection->sample;
    const struct sampled_row *usual = sample->rows;
    while (usual->cells != sample->usual_cells) usual++;
    const unsigned long long line = line_of(detection, usual->text.start);
    return error_at(err, line_of(detection, sample->rows[0].text.start),
                    " has %s, but line %llu has %u; if the table starts there, say --skip-lines "
                    "%llu%s",
                    text_counted(sample->rows[0].cells, "cell").text, line, usual->cells, line - 1,
                    sample->rows[0].cells > 1
                        ? ""
                        : "; for one column, --separator none; for decimal commas, --decimal ,");
}

static uniqd_status find_width(struct detection *detection, unsigned titles, uniqd_error *err) {
    const struct row_sample *sample = &detection->sample;
    const struct sampled_row *first = &sample->rows[titles];
    struct dialect *dialect = detection->dialect;
    unsigned filled = 1;
    for (unsigned i = titles; i < sample->count; i++) filled = MAX(filled, sample->rows[i].filled);
    /* One separator too many ends a row. More than that are columns, perhaps filled further down.
     */
    if (first->cells == sample->usual_cells && first->cells > filled + 1) filled = first->cells;
    dialect->cells = sample->rows[sample->count - 1].cells;
    dialect->width = filled;
    if (dialect->header.start == first->text.start && !dialect->has_row_names) {
        if (!titles && first->cells < sample->usual_filled)
            return refuse_narrow_header(detection, err);
        dialect->width = MIN(filled, first->cells);
    }
    if (dialect->width > MAX_COLUMNS)
        return error_at(err, line_of(detection, first->text.start),
                        " has more than %d cells; write a list of numbers one to a line",
                        MAX_COLUMNS);
    if (MAX(first->cells, sample->usual_cells) > dialect->width)
        notes_add(detection->notes, "skipped the empty, unnamed cells at the ends of its rows");
    if (sample->usual_rows > 1) dialect->cells = sample->usual_cells;
    dialect->cells = MIN(MAX(dialect->cells, dialect->width), MAX_COLUMNS);
    return UNIQD_OK;
}

static void note_lines_above(struct detection *detection) {
    struct dialect *dialect = detection->dialect;
    if (dialect->width == 1 && !dialect->header.start) dialect->data = detection->gap;
    const char *first = dialect->header.start ? dialect->header.start : dialect->data;
    const uint64_t lines = line_of(detection, first) - line_of(detection, detection->top);
    if (lines)
        notes_add(detection->notes, "skipped %s above the table (--skip-lines)",
                  text_counted(lines, "line").text);
}

uniqd_status dialect_detect(struct cell text, const struct table_options *options,
                            struct table_row *row, struct dialect *out, struct notes *notes,
                            uniqd_error *err) {
    *out = (struct dialect){.text = text};
    struct detection detection = {options, out, notes, row, .rest = text};
    const struct row_sample *sample = &detection.sample;
    TRY(skip_preamble(&detection, err));
    if (options->separator || *detection.declared)
        take_sample(&detection, options->separator ? options->separator : detection.declared,
                    &detection.sample);
    else choose_separator(&detection);
    if (!sample->count && !sample->problem)
        return error_set(err, UNIQD_E_INVALID, "it has no rows");
    if (!sample->count)
        return error_at(err, line_of(&detection, row->start), " %s", sample->problem);

    out->separator = sample->separator;
    out->data = detection.rest.start;
    const unsigned titles = count_titles(&detection, sample);
    TRY(find_header(&detection, titles, err));
    TRY(find_width(&detection, titles, err));
    find_blanks_after_separators(&detection, titles);
    note_lines_above(&detection);
    return UNIQD_OK;
}
