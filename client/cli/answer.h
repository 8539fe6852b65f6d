/* What a command found, as named facts and columns that any of the printers can show. */
#pragma once

#include <uniqd.h>

#include "client/cli/array.h"

enum { MAX_FACTS = 12, MAX_COLUMNS = 8 };

struct fact {
    const char *key; /* in JSON */
    enum { FACT_NOTHING, FACT_NUMBER, FACT_TRUTH, FACT_TEXT, FACT_SHAPE } kind;
    uint64_t number;
    const char *text;
    const struct shape *shape;
    bool detail; /* plain output leaves it out */
};

struct facts {
    unsigned count;
    struct fact items[MAX_FACTS];
};

/* An array that the job wrote, with an element for each row of the listing. */
struct column {
    const char *key;
    uniqd_array values;
    struct region memory;
};

/* It borrows its text and shapes. */
struct answer {
    bool negative; /* a difference, or a search that found nothing */
    struct facts facts;

    const char *parts_key; /* of a list of things that each have facts of their own */
    unsigned part_count;
    struct facts parts[UNIQD_MAX_DEVICES];

    unsigned column_count;
    struct column columns[MAX_COLUMNS];
    bool has_listing;
    uint64_t rows_listed;
};

void add_fact(struct facts *facts, struct fact fact);
void add_number(struct facts *facts, const char *key, uint64_t number);
void add_text(struct facts *facts, const char *key, const char *text);

/* A new column, whose room costs nothing until a job writes to *out. */
uniqd_status answer_add_column(struct answer *answer, const char *key, uniqd_type type,
                               uint64_t room, uniqd_array *out, uniqd_error *err);

void answer_release(struct answer *answer);
