/* Finding the separators and line ends outside quotes with vector instructions, as simdjson finds
 * the structure of JSON. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WINDOW_BYTES = 16 << 10, BLOCK_BYTES = 64 };

struct delimiters {
    unsigned count, line_feeds;
    bool has_quotes, has_escapes, has_quoted_feeds, has_returns;
    int16_t places[WINDOW_BYTES + BLOCK_BYTES]; /* first -1, so that each cell lies between two */
};

/* Reads the whole blocks of at most a window, which starts a row. It stops at the first that has a
 * lone CR, or a quote that is not at the edge of its cell or doubled. Without AVX2 it finds none.
 */
void delimiters_find(const char *text, size_t bytes, char separator, bool ignores_quotes,
                     struct delimiters *out);
