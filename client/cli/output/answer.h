/* What a command found, as named facts and columns that any of the printers can show. */
#pragma once

#include <uniqd.h>

#include "client/cli/arrays/array.h"
#include "proto/model/job.h"

enum { MAX_FACTS = 16, MAX_PART_LISTS = 2 };

struct fact {
    const char *key; /* in JSON */
    enum {
        FACT_NOTHING,
        FACT_NUMBER,
        FACT_ID,
        FACT_BYTES,
        FACT_REAL,
        FACT_TRUTH,
        FACT_TEXT,
        FACT_SHAPE
    } kind;
    uint64_t number;
    double real;
    const char *text;
    const struct shape *shape;
    bool detail; /* plain output leaves it out */
};

struct facts {
    unsigned count;
    struct fact items[MAX_FACTS];
    bool is_routine;        /* a part that only JSON lists */
    struct answer *listing; /* a part's own, which it owns; NULL if it has none */
};

/* A list of things that each have the same facts. */
struct parts {
    const char *key;
    unsigned count;
    struct facts *items;
    uint64_t most; /* lines in a table; JSON has all */
};

/* An array that the job writes. Columns of one extent are the columns of a table. */
struct answer_column {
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

    struct parts parts[MAX_PART_LISTS];
    bool is_tabular; /* plain text has a line for each part, not for each of its facts */
    void *backing;   /* for facts to point into */

    unsigned column_count;
    struct answer_column columns[ROLE_COUNT];
    bool has_listing;
    enum extent listed; /* of the columns that the answer is about: what was kept, or the rows */
    struct shape shape; /* that indices count into... */
    enum order order;   /* ...in this order */
    uint64_t listable;  /* how many there are of those */
};

void add_fact(struct facts *facts, struct fact fact);
void add_number(struct facts *facts, const char *key, uint64_t number);
void add_text(struct facts *facts, const char *key, const char *text);
void add_number_if(struct facts *facts, const char *key, bool exists, uint64_t number);
void add_bytes(struct facts *facts, const char *key, uint64_t bytes);
void add_detail(struct facts *facts, const char *key, uint64_t number);
/* It must be there. */
const struct fact *fact_named(const struct facts *facts, const char *key);

uniqd_status answer_add_parts(struct answer *answer, const char *key, unsigned count,
                              struct facts **out, uniqd_error *err);
/* Zeroed, and only once. */
uniqd_status answer_add_backing(struct answer *answer, size_t count, size_t size, uniqd_error *err);
/* Makes it a part's listing, and leaves it empty. */
uniqd_status answer_move_into(struct answer *answer, struct facts *part, uniqd_error *err);
bool parts_have_listings(const struct parts *parts);

/* An empty column for that role: with the elements of source or, given NULL, the role's own. */
uniqd_status answer_add_column(struct answer *answer, enum role role, const struct array *source,
                               uniqd_error *err);
/* NULL if there is none. */
const struct answer_column *answer_column(const struct answer *answer, enum role role);

/* Replaces its elements by zeroes, which cost nothing until they are written. */
uniqd_status column_reserve(struct answer_column *column, uint64_t length, uniqd_error *err);
/* Of a column of counts or indices, which are i64 as in NumPy. */
int64_t *column_numbers(const struct answer_column *column);
/* Of a column of offsets: the row that has that line of what was gathered. */
uint64_t column_row_of(const struct answer_column *offsets, uint64_t line);
enum extent column_extent(const struct answer_column *column);

/* Leaves it empty. */
void answer_release(struct answer *answer);
