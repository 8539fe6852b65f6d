/* A span of a table's text. */
#pragma once

#include <string.h>

#include "client/files/util/text.h"
#include "proto/util/error.h"

struct cell {
    const char *start, *end;
};

static inline size_t cell_bytes(struct cell cell) { return (size_t)(cell.end - cell.start); }
static inline bool is_blank(char c) { return c == ' ' || c == '\t'; }
static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool is_letter(char c) { return (c | ' ') >= 'a' && (c | ' ') <= 'z'; }

static inline struct cell cell_trimmed(struct cell cell) {
    while (cell.start < cell.end && is_blank(*cell.start)) cell.start++;
    while (cell.start < cell.end && is_blank(cell.end[-1])) cell.end--;
    return cell;
}

static inline bool cell_is(struct cell cell, const char *text) {
    return cell_bytes(cell) == strlen(text) && memcmp(cell.start, text, cell_bytes(cell)) == 0;
}

/* Whether it is one of the words, which end with NULL, in any letter case. */
bool cell_is_among(struct cell cell, const char *const *words);

/* In quotes and cut short, for a message. */
struct short_text cell_quoted(struct cell cell);

/* Fails with a message about a line. */
#define error_at(err, line, format, ...)                                                           \
    error_set(err, UNIQD_E_INVALID, "line %llu" format, (unsigned long long)(line), ##__VA_ARGS__)
