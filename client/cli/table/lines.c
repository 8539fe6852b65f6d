#include "client/cli/table/lines.h"

#include <stdlib.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "proto/util/base.h"

enum { BLOCK_BYTES = 16 };

static uniqd_status out_of_memory(uniqd_error *err) {
    return error_set(err, UNIQD_E_NOMEM, "no memory for a row");
}

uniqd_status lines_open(struct lines *lines, uniqd_error *err) {
    *lines = (struct lines){.row.cells = malloc(MAX_COLUMNS * sizeof(struct cell))};
    csv_init(&lines->parser, CSV_STRICT | CSV_STRICT_FINI | CSV_EMPTY_IS_NULL);
    csv_set_blk_size(&lines->parser, 64 * KIB); /* its buffer grows by this much at a time */
    return lines->row.cells ? UNIQD_OK : out_of_memory(err);
}

void lines_close(struct lines *lines) {
    csv_free(&lines->parser);
    free(lines->row.cells);
    free(lines->unquoted);
}

static bool ends_line(char c) { return c == '\n' || c == '\r'; }

static const char *row_limit(const struct place *place) {
    return place->at + MIN(place->end - place->at, MAX_ROW_BYTES);
}

static void move_past_line_end(struct place *place, const char *at) {
    if (at < place->end && *at == '\r') at++;
    if (at < place->end && *at == '\n') at++;
    place->at = at;
    place->line++;
}

/* A bit for each line end, quote and one or other byte in the block, as far as the limit. */
static inline unsigned marks_in(const char *block, const char *limit, char one, char other) {
#ifdef __SSE2__
    if (limit - block >= BLOCK_BYTES) {
        const __m128i bytes = _mm_loadu_si128((const __m128i *)block);
#define IS(c) _mm_cmpeq_epi8(bytes, _mm_set1_epi8(c))
        return (unsigned)_mm_movemask_epi8(IS('\n') | IS('\r') | IS('"') | IS(one) | IS(other));
    }
#endif
    unsigned marks = 0;
    for (int i = 0; i < MIN(limit - block, BLOCK_BYTES); i++) {
        const char c = block[i];
        marks |= (unsigned)(ends_line(c) || c == '"' || c == one || c == other) << i;
    }
    return marks;
}

static const char *line_end(const char *block, const char *limit) {
    for (; block < limit; block += MIN(limit - block, BLOCK_BYTES))
        for (unsigned marks = marks_in(block, limit, '\n', '\n'); marks; marks &= marks - 1)
            if (block[__builtin_ctz(marks)] != '"') return block + __builtin_ctz(marks);
    return limit;
}

struct cell place_take_line(struct place *place) {
    const struct cell line = {place->at, line_end(place->at, row_limit(place))};
    move_past_line_end(place, line.end);
    return line;
}

static inline void add_cell(struct row *row, struct cell cell) {
    if (row->count < MAX_COLUMNS) row->cells[row->count] = cell;
    row->count++;
}

static inline void add_plain_cell(struct row *row, char separator, struct cell cell) {
    cell = cell_trimmed(cell);
    if (separator != ' ' || cell_bytes(cell)) add_cell(row, cell);
}

/* The closing quote of a cell that has no quote or line end within it, nor blanks after it. */
static const char *simple_closing(const char *opening, const char *limit, char separator) {
    const char *at = opening + 1;
    while (at < limit && *at != '"' && !ends_line(*at)) at++;
    return at + 1 < limit && *at == '"' && (at[1] == separator || ends_line(at[1])) ? at : NULL;
}

/* libcsv copies text a byte at a time, so rows whose cells need no rewriting are cut where they
 * lie. This returns the end of such a row, and NULL for any other. */
static inline const char *cut_in_place(struct lines *lines, const char *start, const char *limit) {
    const char separator = lines->separator, other = separator == ' ' ? '\t' : '\n';
    struct row *row = &lines->row;
    for (const char *block = start, *next; block < limit; block = next) {
        next = block + MIN(limit - block, BLOCK_BYTES);
        for (unsigned marks = marks_in(block, limit, separator, other); marks; marks &= marks - 1) {
            const char *mark = block + __builtin_ctz(marks);
            if (mark < start) continue;
            if (*mark == '"') {
                while (is_blank(*start)) start++;
                if (start != mark) continue;
                const char *closing = simple_closing(mark, limit, separator);
                if (!closing) return NULL;
                row->has_quotes = true;
                add_cell(row, (struct cell){mark + 1, closing});
                mark = closing + 1;
            } else {
                add_plain_cell(row, separator, (struct cell){start, mark});
            }
            if (ends_line(*mark)) return mark;
            start = mark + 1;
        }
    }
    add_plain_cell(row, separator, (struct cell){start, limit});
    return limit;
}

static void on_cell(void *text, size_t bytes, void *context) {
    struct lines *lines = context;
    if (!text && lines->separator == ' ') return;
    char *copy = lines->unquoted + lines->unquoted_bytes;
    if (text) memcpy(copy, text, bytes);
    lines->unquoted_bytes += bytes;
    add_cell(&lines->row, (struct cell){copy, copy + bytes});
}

static void on_row(int terminator, void *context) { ((struct lines *)context)->row_ended = true; }

__attribute__((noinline)) static uniqd_status cut_quoted(struct lines *lines, uniqd_error *err) {
    if (!lines->unquoted && !(lines->unquoted = malloc(MAX_ROW_BYTES))) return out_of_memory(err);
    struct csv_parser *parser = &lines->parser;
    const uint64_t line = lines->next.line;
    const char *limit = row_limit(&lines->next);
    lines->row.count = 0;
    lines->row.has_quotes = true;
    lines->unquoted_bytes = 0;
    lines->row_ended = false;
    /* Without a separator, libcsv gets a byte that UTF-8 never has. */
    csv_set_delim(parser, lines->separator == '\n' ? 0xff : (unsigned char)lines->separator);
    while (!lines->row_ended) {
        const char *start = place_take_line(&lines->next).start;
        const size_t bytes = (size_t)(lines->next.at - start);
        const bool fits = lines->next.at <= limit;
        if (fits && csv_parse(parser, start, bytes, on_cell, on_row, lines) != bytes) {
            if (csv_error(parser) != CSV_EPARSE) return out_of_memory(err);
            return error_at(err, line,
                            " has a stray or unclosed quote; within a quoted cell, write \"\"");
        }
        if (fits && lines->next.at < lines->next.end) continue;
        if (!fits || csv_fini(parser, on_cell, on_row, lines) != 0)
            return error_at(err, line, " opens a quote that is not closed%s",
                            fits ? "" : " within 16 MiB");
        break;
    }
    return UNIQD_OK;
}

/* libcsv forgets an error, and the row that it was in, only here. */
static uniqd_status abandon_row(struct lines *lines, uniqd_status status) {
    lines->lacked_memory |= status == UNIQD_E_NOMEM;
    const int options = csv_get_opts(&lines->parser);
    csv_set_opts(&lines->parser, 0);
    csv_fini(&lines->parser, NULL, NULL, NULL);
    csv_set_opts(&lines->parser, (unsigned char)options);
    return status;
}

uniqd_status lines_read(struct lines *lines, uniqd_error *err) {
    struct row *row = &lines->row;
    for (;;) {
        row->start = lines->next.at;
        row->line = lines->next.line;
        row->count = 0;
        row->has_quotes = false;
        if (lines->next.at == lines->next.end) return UNIQD_OK;
        const char *end = cut_in_place(lines, lines->next.at, row_limit(&lines->next));
        if (end) {
            if (end - row->start >= MAX_ROW_BYTES)
                return error_at(err, row->line, " is longer than the limit of 16 MiB");
            move_past_line_end(&lines->next, end);
        } else {
            const uniqd_status status = cut_quoted(lines, err);
            if (status != UNIQD_OK) return abandon_row(lines, status);
        }
        if (row->count > MAX_COLUMNS)
            return error_at(err, row->line,
                            " has more than %d cells; write a list of numbers one to a line",
                            MAX_COLUMNS);
        if (row->count > 1 || row->has_quotes || row_filled(row)) return UNIQD_OK;
    }
}
