/* Dialect detection: a table's separator, header and first row, from the top of its text. */
#pragma once

#include "client/cli/table/options.h"
#include "client/cli/table/tokenizer.h"

struct dialect {
    char separator;
    unsigned cells; /* in each row, with those that trailing separators add */
    unsigned width;
    struct text_cursor header; /* at NULL if there is none */
    bool header_is_unsure;
    struct text_cursor data;
};

uniqd_status dialect_detect(struct tokenizer *tokenizer, struct text_cursor text,
                            const struct table_options *options, struct dialect *out,
                            uniqd_error *err);
