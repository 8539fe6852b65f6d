#include "client/cli/table/scanner.h"

#include <stdlib.h>

#include "client/cli/table/delimiters.h"
#include "proto/util/base.h"

/* Only short rows can make more cells than their text has bytes. */
enum { MOST_SPANS = 1 << 23 };

#define refuse_row(scan, err, format, ...)                                                         \
    error_at(err, (err) ? line_number((scan)->dialect->text, (scan)->next) : 0, format,            \
             ##__VA_ARGS__)

static uniqd_status reserve_rows(struct scan *scan, uint32_t more, uniqd_error *err) {
    const size_t needed = (size_t)scan->rows + more;
    if (needed <= scan->capacity) return UNIQD_OK;
    if (needed * scan->count > MOST_SPANS)
        return refuse_row(scan, err, " and those above have far fewer cells than the table's %u",
                          scan->dialect->width);
    struct cell_span *grown = malloc(2 * needed * scan->count * sizeof *grown);
    if (!grown) return error_set(err, UNIQD_E_NOMEM, "no memory for its cells");
    for (unsigned i = 0; scan->rows && i < scan->count; i++)
        memcpy(grown + 2 * needed * i, scan_column(scan, i), scan->rows * sizeof *grown);
    free(scan->spans);
    scan->spans = grown;
    scan->capacity = 2 * needed;
    return UNIQD_OK;
}

static struct cell without_line_end(struct cell row) {
    while (cell_bytes(row) && ends_line(row.end[-1])) row.end--;
    return row;
}

/* As in files that cat has joined. */
static bool repeats_header(const struct dialect *dialect, struct cell row) {
    const struct cell header = without_line_end(dialect->header);
    row = without_line_end(past_byte_order_mark(row));
    return cell_bytes(header) && cell_bytes(row) == cell_bytes(header) &&
           memcmp(row.start, header.start, cell_bytes(row)) == 0;
}

/* Where quotes are only text, two of them take in the rows between. Each line is then a row. */
static bool joins_lines(const struct dialect *dialect, struct cell row) {
    const char mark = *dialect->separator.text;
    const struct cell inside = without_line_end(row);
    if (!memchr(inside.start, row.end[-1] == '\r' ? '\r' : '\n', cell_bytes(inside))) return false;
    while (cell_bytes(row)) {
        struct cell line = take_line(&row);
        unsigned cells = 1;
        for (; line.start < line.end; line.start++) cells += *line.start == mark;
        if (cells != dialect->cells && mark != ' ') return false;
    }
    return true;
}

/* Any row, one at a time */

static void count_if(bool is_odd, struct scan *scan, enum oddity oddity) {
    if (is_odd && !scan->odd[oddity].count++) scan->odd[oddity].first = scan->next;
}

static uniqd_status keep_row(struct scan *scan, uniqd_error *err) {
    const struct dialect *dialect = scan->dialect;
    const struct table_row *row = scan->row;
    if (row->filled > dialect->width) {
        struct cell line = {row->start, row->next};
        return refuse_row(scan, err, " has %s where the table has %u: %s",
                          text_counted(row->filled, "cell").text, dialect->width,
                          cell_quoted(take_line(&line)).text);
    }
    count_if(row->count < dialect->width, scan, SHORT_ROWS);
    count_if(row->has_stray_quote, scan, STRAY_QUOTES);
    count_if(repeats_header(dialect, (struct cell){row->start, row->next}), scan, REPEATED_HEADERS);
    count_if(row->has_quotes && joins_lines(dialect, (struct cell){row->start, row->next}), scan,
             JOINED_LINES);
    TRY(reserve_rows(scan, 1, err));
    for (unsigned i = 0; i < scan->count; i++) {
        struct row_cell token = {{row->start, row->start}, false};
        if (scan->wanted[i] < row->count) token = row->cells[scan->wanted[i]];
        scan_column(scan, i)[scan->rows] =
            (struct cell_span){token.is_quoted, (uint32_t)(token.cell.start - scan->start),
                               (uint32_t)cell_bytes(token.cell)};
        if (token.is_quoted && memchr(token.cell.start, '"', cell_bytes(token.cell)))
            scan->may_have_escapes = true;
    }
    scan->rows++;
    return UNIQD_OK;
}

static uniqd_status scan_one_row(struct scan *scan, uniqd_error *err) {
    const struct dialect *dialect = scan->dialect;
    if (!scan->row && !(scan->row = malloc(sizeof *scan->row)))
        return error_set(err, UNIQD_E_NOMEM, "no memory for a row");
    const char *problem = row_split(&dialect->separator, scan->next, dialect->text.end, scan->row);
    if (problem) return refuse_row(scan, err, " %s", problem);
    const bool is_skipped = dialect->width > 1 && row_is_blank(scan->row);
    count_if(is_skipped, scan, BLANK_LINES);
    if (!is_skipped) TRY(keep_row(scan, err));
    scan->next = scan->row->next;
    return UNIQD_OK;
}

/* Regular rows, a window at a time */

static inline uint32_t load_word(const char *at) {
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* Whether every row has the usual cells and no oddity. There is one line feed for each row, so
 * they do if each ends in one. */
static bool are_regular(const struct dialect *dialect, const char *text,
                        const struct delimiters *found) {
    const unsigned cells = dialect->cells, surplus = cells - dialect->width;
    if ((uint64_t)found->line_feeds * cells > found->count) return false;
    /* A row is compared with the header only if it starts as that does, or with a mark. */
    const size_t known = MIN(cell_bytes(without_line_end(dialect->header)), sizeof(uint32_t));
    const uint32_t mask = known ? UINT32_MAX >> (32 - 8 * known) : UINT32_MAX;
    uint32_t header = 0;
    if (known) memcpy(&header, dialect->header.start, known);
    const int16_t *last = found->places + cells;
    for (unsigned row = 0, start = 0; row < found->line_feeds; row++, last += cells) {
        if (text[*last] != '\n') return false;
        const struct cell whole = {text + start, text + *last + 1};
        const uint32_t word = load_word(whole.start);
        if (((word & mask) == header || (char)word == '\xef') && repeats_header(dialect, whole))
            return false;
        if (found->has_quoted_feeds && joins_lines(dialect, whole)) return false;
        if (surplus && *last - *(last - surplus) != (int)surplus + (text[*last - 1] == '\r'))
            return false;
        start = (unsigned)*last + 1;
    }
    return true;
}

static inline __attribute__((always_inline)) void gather_cells(const struct scan *scan,
                                                               const struct delimiters *found,
                                                               unsigned which, bool drops_return,
                                                               bool skips_blanks, bool has_quotes) {
    const char *text = scan->start;
    const uint32_t base = (uint32_t)(scan->next - text);
    const size_t cells = scan->dialect->cells;
    const int16_t *place = found->places + scan->wanted[which];
    struct cell_span *to = scan_column(scan, which) + scan->rows;
    for (unsigned left = found->line_feeds; left; left--, place += cells, to++) {
        uint32_t start = base + 1 + (uint32_t)place[0], end = base + (uint32_t)place[1];
        if (drops_return && end > base) end -= text[end - 1] == '\r';
        while (skips_blanks && text[start] == ' ') start++;
        const uint32_t is_quoted = has_quotes & (text[start] == '"');
        *to = (struct cell_span){is_quoted, start + is_quoted, end - start - 2 * is_quoted};
    }
}

/* The usual cases get loops of their own, with no tests in them. */
static void gather_column(const struct scan *scan, const struct delimiters *found, unsigned which) {
    const bool drops_return = found->has_returns && scan->wanted[which] + 1 == scan->dialect->cells;
    const bool skips_blanks = scan->dialect->separator.takes_blanks && scan->wanted[which];
    if (drops_return || skips_blanks)
        gather_cells(scan, found, which, drops_return, skips_blanks, found->has_quotes);
    else if (found->has_quotes) gather_cells(scan, found, which, false, false, true);
    else gather_cells(scan, found, which, false, false, false);
}

/* Takes the rows that end in the window, or none. A quote or CR that stops it in the first row says
 * nothing of the rest, so then it brings the window's end nearer. */
static uniqd_status scan_window(struct scan *scan, const char **end, uniqd_error *err) {
    const struct dialect *dialect = scan->dialect;
    const char *separator = dialect->separator.text;
    if (*separator == ' ' || strlen(separator) > 1) return UNIQD_OK;
    const size_t bytes = (size_t)(*end - scan->next);
    struct delimiters found;
    delimiters_find(scan->next, bytes - MIN(bytes, sizeof(uint32_t)), /* for load_word() */
                    (char)(*separator ? *separator : '\n'), dialect->separator.ignores_quotes,
                    &found);
    if (!found.line_feeds) *end = scan->next + MIN(bytes, 4 * BLOCK_BYTES);
    if (!found.line_feeds || !are_regular(dialect, scan->next, &found)) return UNIQD_OK;
    TRY(reserve_rows(scan, found.line_feeds, err));
    for (unsigned i = 0; i < scan->count; i++) gather_column(scan, &found, i);
    scan->may_have_escapes |= found.has_escapes;
    scan->rows += found.line_feeds;
    scan->next += found.places[found.line_feeds * dialect->cells] + 1;
    return UNIQD_OK;
}

uniqd_status scan_rows(struct scan *scan, const char *start, const char *stop, uniqd_error *err) {
    scan->start = scan->next = start;
    scan->rows = 0;
    scan->may_have_escapes = false;
    memset(scan->odd, 0, sizeof scan->odd);
    while (scan->next < stop) {
        const char *window = scan->next, *end = window + MIN(stop - window, WINDOW_BYTES);
        TRY(scan_window(scan, &end, err));
        if (scan->next != window) continue;
        while (scan->next < end) TRY(scan_one_row(scan, err));
    }
    return UNIQD_OK;
}

void scan_release(struct scan *scan) {
    free(scan->spans);
    free(scan->row);
}
