/* Finding a table's separator, header and first row from the top of its text. */
#pragma once

#include "client/cli/table/lines.h"
#include "client/cli/table/table.h"

struct outline {
    char separator;
    unsigned cells; /* in each row, with those that trailing separators add */
    unsigned width;
    struct place header; /* at NULL if there is none */
    bool header_is_unsure;
    struct place data;
};

uniqd_status outline_find(struct lines *lines, struct place text,
                          const struct table_options *options, struct outline *out,
                          uniqd_error *err);
