#include "client/cli/table/tokenizer.h"

#include "proto/util/base.h"

static const char *past_line_end(const char *at, const char *end) {
    if (at < end && *at == '\r') at++;
    return at + (at < end && *at == '\n');
}

struct cell take_line(struct cell *text) {
    struct cell line = {text->start, text->start};
    while (line.end < text->end && !ends_line(*line.end)) line.end++;
    text->start = past_line_end(line.end, text->end);
    return line;
}

char *unescape(struct cell cell, char *to) {
    for (const char *at = cell.start; at < cell.end; at += 1 + (*at == '"')) *to++ = *at;
    return to;
}

struct splitter {
    const char *separator, *end;
    size_t separator_bytes;
    char first, other; /* the bytes that a separator can start with */
    bool ignores_quotes;
};

static inline bool ends_cell(const struct splitter *splitter, const char *at) {
    if (at == splitter->end || ends_line(*at)) return true;
    if (*at != splitter->first && *at != splitter->other) return false;
    return splitter->separator_bytes == 1 ||
           ((size_t)(splitter->end - at) >= splitter->separator_bytes &&
            memcmp(at, splitter->separator, splitter->separator_bytes) == 0);
}

static inline const char *past_spaces(const char *at, const char *end) {
    while (at < end && *at == ' ') at++;
    return at;
}

static const char *closing_quote(const char *opening, const char *end) {
    const char *at = opening + 1;
    while ((at = memchr(at, '"', (size_t)(end - at))) && at + 1 < end && at[1] == '"') at += 2;
    return at;
}

/* Returns the cell's separator or line end, or NULL if its quote is never closed. */
static inline const char *take_cell(const struct splitter *splitter, const char *start,
                                    struct row_cell *out, bool *has_stray_quote) {
    const char *opening = past_spaces(start, splitter->end);
    if (opening < splitter->end && *opening == '"' && !splitter->ignores_quotes) {
        const char *closing = closing_quote(opening, splitter->end);
        if (!closing) return NULL;
        *out = (struct row_cell){{opening + 1, closing}, true};
        const char *after = closing + 1;
        if (!ends_cell(splitter, after)) after = past_spaces(after, splitter->end);
        if (ends_cell(splitter, after)) return after;
        *has_stray_quote = true;
    }
    const char *at = start;
    while (!ends_cell(splitter, at)) at++;
    *out = (struct row_cell){{start, at}, false};
    return at;
}

const char *row_split(const struct separator *separator, const char *start, const char *end,
                      struct table_row *out) {
    const bool by_blanks = *separator->text == ' ';
    const char first = (char)(*separator->text ? *separator->text : '\n');
    const struct splitter splitter = {
        separator->text, start + MIN(end - start, MAX_ROW_BYTES), strlen(separator->text),
        first,           (char)(by_blanks ? '\t' : first),        separator->ignores_quotes};
    out->start = start;
    out->count = out->filled = 0;
    out->has_quotes = out->has_stray_quote = false;
    for (const char *at = start;; at += splitter.separator_bytes) {
        while (by_blanks && at < splitter.end && is_blank(*at)) at++;
        if (separator->takes_blanks && out->count) at = past_spaces(at, splitter.end);
        struct row_cell token;
        at = take_cell(&splitter, at, &token, &out->has_stray_quote);
        if (!at) return "opens a quote that is not closed (--no-quotes)";
        out->has_quotes |= token.is_quoted;
        if (!by_blanks || !out->count || token.is_quoted || cell_bytes(token.cell)) {
            if (out->count < MAX_COLUMNS) out->cells[out->count] = token;
            out->count++;
        }
        if (cell_bytes(cell_trimmed(token.cell))) out->filled = out->count;
        if (at == splitter.end && at != end) return "is longer than the limit of 16 MiB";
        if (at != end && !ends_line(*at)) continue;
        out->next = past_line_end(at, end);
        return NULL;
    }
}
