/* Reading the Python literals that a .npy header is written in. */
#pragma once

#include "client/files/arrays/array.h"

struct literal {
    const char *start, *at; /* text that ends with a zero byte */
    bool is_utf8;           /* else Latin-1 */
    uniqd_error *err;
};

/* Whether that token comes next, after any space. Taking it moves on past it. */
bool literal_sees(struct literal *literal, const char *token);
bool literal_take(struct literal *literal, const char *token);
uniqd_status literal_require(struct literal *literal, const char *token);
uniqd_status literal_expected(const struct literal *literal, const char *what);

/* Appends the string, as UTF-8, to the text in out. */
uniqd_status literal_string(struct literal *literal, char *out, size_t capacity);
/* A tuple of lengths. */
uniqd_status literal_shape(struct literal *literal, struct array_shape *out);

/* Items between brackets, with commas between them and perhaps after the last. */
uniqd_status literal_items(struct literal *literal, const char *open, const char *close,
                           uniqd_status (*read_item)(struct literal *, void *), void *context);
