#include "client/cli/table/tokenizer.h"

#include <stdlib.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "proto/util/base.h"

enum { BLOCK_BYTES = 16 };

static uniqd_status out_of_memory(uniqd_error *err) {
    return error_set(err, UNIQD_E_NOMEM, "no memory for a row");
}

uniqd_status tokenizer_open(struct tokenizer *tokenizer, uniqd_error *err) {
    *tokenizer = (struct tokenizer){.row.cells = malloc(MAX_COLUMNS * sizeof(struct cell))};
    csv_init(&tokenizer->parser, CSV_STRICT | CSV_STRICT_FINI | CSV_EMPTY_IS_NULL);
    csv_set_blk_size(&tokenizer->parser, 64 * KIB); /* its buffer grows by this much at a time */
    return tokenizer->row.cells ? UNIQD_OK : out_of_memory(err);
}

void tokenizer_close(struct tokenizer *tokenizer) {
    csv_free(&tokenizer->parser);
    free(tokenizer->row.cells);
    free(tokenizer->unquoted);
}

static bool ends_line(char c) { return c == '\n' || c == '\r'; }

static const char *row_limit(const struct text_cursor *cursor) {
    return cursor->at + MIN(cursor->end - cursor->at, MAX_ROW_BYTES);
}

static void move_past_line_end(struct text_cursor *cursor, const char *at) {
    if (at < cursor->end && *at == '\r') at++;
    if (at < cursor->end && *at == '\n') at++;
    cursor->at = at;
    cursor->line++;
}

/* A bit for each line end, quote and one or other byte in the block, as far as the limit. */
static inline unsigned special_byte_mask(const char *block, const char *limit, char one,
                                         char other) {
#ifdef __SSE2__
    if (limit - block >= BLOCK_BYTES) {
        const __m128i bytes = _mm_loadu_si128((const __m128i *)block);
#define IS(c) _mm_cmpeq_epi8(bytes, _mm_set1_epi8(c))
        return (unsigned)_mm_movemask_epi8(IS('\n') | IS('\r') | IS('"') | IS(one) | IS(other));
    }
#endif
    unsigned mask = 0;
    for (int i = 0; i < MIN(limit - block, BLOCK_BYTES); i++) {
        const char c = block[i];
        mask |= (unsigned)(ends_line(c) || c == '"' || c == one || c == other) << i;
    }
    return mask;
}

static const char *line_end(const char *block, const char *limit) {
    for (; block < limit; block += MIN(limit - block, BLOCK_BYTES))
        for (unsigned mask = special_byte_mask(block, limit, '\n', '\n'); mask; mask &= mask - 1)
            if (block[__builtin_ctz(mask)] != '"') return block + __builtin_ctz(mask);
    return limit;
}

struct cell cursor_take_line(struct text_cursor *cursor) {
    const struct cell line = {cursor->at, line_end(cursor->at, row_limit(cursor))};
    move_past_line_end(cursor, line.end);
    return line;
}

static inline void add_cell(struct table_row *row, struct cell cell) {
    if (row->count < MAX_COLUMNS) row->cells[row->count] = cell;
    row->count++;
}

static inline void add_plain_cell(struct table_row *row, char separator, struct cell cell) {
    cell = cell_trimmed(cell);
    if (separator != ' ' || cell_bytes(cell)) add_cell(row, cell);
}

/* The closing quote of a cell that has no quote or line end within it, nor blanks after it. */
static const char *simple_closing(const char *opening, const char *limit, char separator) {
    const char *at = opening + 1;
    while (at < limit && *at != '"' && !ends_line(*at)) at++;
    return at + 1 < limit && *at == '"' && (at[1] == separator || ends_line(at[1])) ? at : NULL;
}

/* The fast path: libcsv copies text a byte at a time, so rows with no escapes are split in
 * place. Returns the end of such a row, and NULL for any other. */
static inline const char *split_in_place(struct tokenizer *tokenizer, const char *start,
                                         const char *limit) {
    const char separator = tokenizer->separator, other = separator == ' ' ? '\t' : '\n';
    struct table_row *row = &tokenizer->row;
    for (const char *block = start, *next; block < limit; block = next) {
        next = block + MIN(limit - block, BLOCK_BYTES);
        for (unsigned mask = special_byte_mask(block, limit, separator, other); mask;
             mask &= mask - 1) {
            const char *mark = block + __builtin_ctz(mask);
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
    struct tokenizer *tokenizer = context;
    if (!text && tokenizer->separator == ' ') return;
    char *copy = tokenizer->unquoted + tokenizer->unquoted_bytes;
    if (text) memcpy(copy, text, bytes);
    tokenizer->unquoted_bytes += bytes;
    add_cell(&tokenizer->row, (struct cell){copy, copy + bytes});
}

static void on_row(int terminator, void *context) {
    ((struct tokenizer *)context)->row_ended = true;
}

__attribute__((noinline)) static uniqd_status split_quoted(struct tokenizer *tokenizer,
                                                           uniqd_error *err) {
    if (!tokenizer->unquoted && !(tokenizer->unquoted = malloc(MAX_ROW_BYTES)))
        return out_of_memory(err);
    struct csv_parser *parser = &tokenizer->parser;
    const uint64_t line = tokenizer->next.line;
    const char *limit = row_limit(&tokenizer->next);
    tokenizer->row.count = 0;
    tokenizer->row.has_quotes = true;
    tokenizer->unquoted_bytes = 0;
    tokenizer->row_ended = false;
    /* Without a separator, libcsv gets a byte that UTF-8 never has. */
    csv_set_delim(parser,
                  tokenizer->separator == '\n' ? 0xff : (unsigned char)tokenizer->separator);
    while (!tokenizer->row_ended) {
        const char *start = cursor_take_line(&tokenizer->next).start;
        const size_t bytes = (size_t)(tokenizer->next.at - start);
        const bool fits = tokenizer->next.at <= limit;
        if (fits && csv_parse(parser, start, bytes, on_cell, on_row, tokenizer) != bytes) {
            if (csv_error(parser) != CSV_EPARSE) return out_of_memory(err);
            return error_at(err, line,
                            " has a stray or unclosed quote; within a quoted cell, write \"\"");
        }
        if (fits && tokenizer->next.at < tokenizer->next.end) continue;
        if (!fits || csv_fini(parser, on_cell, on_row, tokenizer) != 0)
            return error_at(err, line, " opens a quote that is not closed%s",
                            fits ? "" : " within 16 MiB");
        break;
    }
    return UNIQD_OK;
}

/* Only csv_fini() resets libcsv's error and its partial row. */
static uniqd_status abandon_row(struct tokenizer *tokenizer, uniqd_status status) {
    tokenizer->lacked_memory |= status == UNIQD_E_NOMEM;
    const int options = csv_get_opts(&tokenizer->parser);
    csv_set_opts(&tokenizer->parser, 0);
    csv_fini(&tokenizer->parser, NULL, NULL, NULL);
    csv_set_opts(&tokenizer->parser, (unsigned char)options);
    return status;
}

uniqd_status tokenizer_next_row(struct tokenizer *tokenizer, uniqd_error *err) {
    struct table_row *row = &tokenizer->row;
    for (;;) {
        row->start = tokenizer->next.at;
        row->line = tokenizer->next.line;
        row->count = 0;
        row->has_quotes = false;
        if (tokenizer->next.at == tokenizer->next.end) return UNIQD_OK;
        const char *end =
            split_in_place(tokenizer, tokenizer->next.at, row_limit(&tokenizer->next));
        if (end) {
            if (end - row->start >= MAX_ROW_BYTES)
                return error_at(err, row->line, " is longer than the limit of 16 MiB");
            move_past_line_end(&tokenizer->next, end);
        } else {
            const uniqd_status status = split_quoted(tokenizer, err);
            if (status != UNIQD_OK) return abandon_row(tokenizer, status);
        }
        if (row->count > MAX_COLUMNS)
            return error_at(err, row->line,
                            " has more than %d cells; write a list of numbers one to a line",
                            MAX_COLUMNS);
        if (row->count > 1 || row->has_quotes || row_filled(row)) return UNIQD_OK;
    }
}
