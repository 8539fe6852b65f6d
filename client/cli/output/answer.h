/* What a command found, as named facts and columns that any of the printers can show. */
#pragma once

#include <uniqd.h>

#include "client/cli/arrays/array.h"
#include "proto/job.h"

enum { MAX_FACTS = 12 };

struct fact {
    const char *key; /* in JSON */
    enum { FACT_NOTHING, FACT_NUMBER, FACT_REAL, FACT_TRUTH, FACT_TEXT, FACT_SHAPE } kind;
    uint64_t number;
    double real;
    const char *text;
    const struct shape *shape;
    bool detail; /* plain output leaves it out */
};

struct facts {
    unsigned count;
    struct fact items[MAX_FACTS];
};

/* An array that the job writes. Columns of one extent are the columns of a table. */
struct column {
    const char *key; /* in JSON and .npz; in JSON it hides a fact with the same key */
    enum role role;
    struct array array;
    bool is_listed;
    uint64_t shown; /* how many of its elements the listing has */
};

/* It borrows its text and shapes. */
struct answer {
    bool negative; /* a difference, or a search that found nothing */
    struct facts facts;

    const char *parts_key; /* of a list of things that each have facts of their own */
    unsigned part_count;
    struct facts *parts;

    unsigned column_count;
    struct column columns[ROLE_COUNT];
    bool has_listing;
    enum extent listed; /* of the columns that the answer is about: what was kept, or the rows */
    uint64_t listable;  /* how many there are of those */
};

void add_fact(struct facts *facts, struct fact fact);
void add_number(struct facts *facts, const char *key, uint64_t number);
void add_text(struct facts *facts, const char *key, const char *text);

uniqd_status answer_add_parts(struct answer *answer, const char *key, unsigned count,
                              uniqd_error *err);

/* An empty column for that role: with the elements of source or, given NULL, the role's own. */
uniqd_status answer_add_column(struct answer *answer, enum role role, const struct array *source,
                               uniqd_error *err);
/* NULL if there is none. */
const struct column *answer_column(const struct answer *answer, enum role role);

/* Replaces its elements by zeroes, which cost nothing until they are written. */
uniqd_status column_reserve(struct column *column, uint64_t length, uniqd_error *err);
/* Of a column of counts or indices, which are i64 as in NumPy. */
int64_t *column_numbers(const struct column *column);
enum extent column_extent(const struct column *column);

void answer_release(struct answer *answer);
