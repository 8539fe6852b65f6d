/* Classifying and parsing one cell by itself. */
#pragma once

#include "client/cli/table/number.h"
#include "client/cli/table/timestamp.h"

enum cell_kind {
    VALUE_NUMBER,
    VALUE_INFINITY, /* with its sign in number */
    VALUE_BOOLEAN,  /* 0 or 1 in number */
    VALUE_TIMESTAMP,
    VALUE_DECORATED,  /* meant as a number, but not written as one that we read */
    VALUE_OTHER_DATE, /* the same for a date */
    VALUE_WORD,
    VALUE_MISSING,
    VALUE_KINDS,
};

struct cell_value {
    enum cell_kind kind;
    struct cell cell;
    char decimal; /* the mark with which it is a number */
    struct parsed_number number;
    struct timestamp timestamp;
};

/* The rest of value_parse(), for a cell that is no number with that mark. */
void value_parse_other(struct cell_value *value, bool either_mark);

/* With either_mark, the decimal mark is only the first one to be tried. */
static inline void value_parse(struct cell cell, char decimal, bool either_mark,
                               struct cell_value *out) {
    out->kind = VALUE_NUMBER;
    out->cell = cell;
    out->decimal = decimal;
    if (!number_parse(cell, decimal, &out->number)) value_parse_other(out, either_mark);
}
