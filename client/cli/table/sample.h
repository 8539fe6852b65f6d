/* The first rows of a table as one separator splits them, and the evidence that they give. */
#pragma once

#include "client/cli/table/tokenizer.h"

enum { SAMPLE_ROWS = 100 };

struct row_sample {
    struct separator separator;
    const char *end;
    struct table_row *scratch;
    const char *problem; /* with the row after the last, from row_split() */

    unsigned count, stray_quotes;
    unsigned usual_cells, usual_rows; /* the commonest number of cells, and the rows with it */
    unsigned usual_filled;            /* the most that one of those has */
    struct sampled_row {
        struct cell text;
        unsigned cells, filled, occupied; /* the last counts those that are not empty */
        bool starts_quoted, starts_empty;
        bool has_loose_separator, has_tight_separator; /* with a blank after it, and without */
    } rows[SAMPLE_ROWS];
};

/* Blank lines are left out. */
void sample_take(struct cell text, struct separator separator, struct table_row *scratch,
                 struct row_sample *out);

/* Values are numbers, dates and booleans, and what looks like one. */
struct row_evidence {
    unsigned words, values, lookalikes;
    unsigned for_header, for_data; /* its words and its values above columns of values */
    unsigned stand_ins;            /* of the former, those that may be missing values, as ? is */
    bool has_name;                 /* the selector, or the first name that it lists */
};

/* Of a row, against the sampled rows from `below` on. The selector may be NULL. */
struct row_evidence sample_weigh(const struct row_sample *sample, const char *row, unsigned below,
                                 const char *selector);
