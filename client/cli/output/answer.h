/* What a command found, as named properties and columns that every printer can show. */
#pragma once

#include <uniqd.h>

#include "client/files/arrays/array.h"
#include "proto/model/job.h"

enum { MAX_PROPERTIES = 16, MAX_PART_LISTS = 2 };

struct property {
    const char *key; /* in JSON */
    enum {
        PROPERTY_NULL,
        PROPERTY_NUMBER,
        PROPERTY_ID,
        PROPERTY_BYTES,
        PROPERTY_REAL,
        PROPERTY_COSINE,
        PROPERTY_PERCENT,
        PROPERTY_BOOL,
        PROPERTY_TEXT,
        PROPERTY_SHAPE
    } kind;
    uint64_t number;
    double real;
    const char *text;
    const struct array_shape *shape;
    bool detail; /* plain output leaves it out */
};

struct properties {
    unsigned count;
    struct property items[MAX_PROPERTIES];
    bool is_json_only;      /* a part that only JSON lists */
    bool ranks_first;       /* its difference has no finite size */
    unsigned place;         /* before a sort, which keeps ties in order */
    struct answer *listing; /* a part's own, which it owns; NULL if it has none */
};

/* A list of objects that each have the same properties. */
struct parts {
    const char *key;
    unsigned count;
    struct properties *items;
    uint64_t most; /* lines in a table; JSON has all */
};

/* An output of the job. Those of one extent are printed side by side. */
struct answer_column {
    const char *key; /* in JSON and .npz; in JSON it hides a property of that key */
    enum role role;
    struct array *source; /* if the job does not write it, and it is gathered from this */
    struct array array;
    struct array edges; /* if it lists whole rows: where each starts in array, and the end */
    bool is_listed;
    uint64_t shown; /* how many of its lines the listing has */
};

/* It borrows its text and shapes. */
struct answer {
    bool negative; /* a difference, or a search that found nothing */
    struct properties properties;

    struct parts parts[MAX_PART_LISTS];
    bool is_tabular; /* plain text has a line for each part, not each property */
    void *backing;   /* for properties to point into */

    unsigned column_count;
    struct answer_column *columns; /* apart, as they are large and most answers have none */
    bool hides_last_column;        /* of indices, which only serve to gather others */
    bool has_listing;
    enum extent listed;       /* of the columns that the answer is about */
    struct array_shape shape; /* that indices count into... */
    enum order order;         /* ...in this order */
    uint64_t listable;        /* how many there are of those */
    uint64_t bins;            /* of each row, if the counts are bincount's */
    bool bins_have_rows;
};

/* A value that does not exist, or an empty text, is added as null. */
struct property *add_number(struct properties *to, const char *key, uint64_t number);
struct property *add_number_if(struct properties *to, const char *key, bool exists,
                               uint64_t number);
struct property *add_text(struct properties *to, const char *key, const char *text);
struct property *add_bool(struct properties *to, const char *key, bool value);
void add_bytes(struct properties *to, const char *key, uint64_t bytes);
void add_id_if(struct properties *to, const char *key, bool exists, uint64_t id);
void add_real_if(struct properties *to, const char *key, bool exists, double real);
void add_cosine_if(struct properties *to, const char *key, bool exists, double cosine);
/* A detail. Of a whole of 0 there is none. */
void add_percent(struct properties *to, const char *key, uint64_t part, uint64_t whole);
void add_shape_if(struct properties *to, const char *key, bool exists,
                  const struct array_shape *shape);

/* It must be there. */
const struct property *property_named(const struct properties *properties, const char *key);

uniqd_status answer_add_parts(struct answer *answer, const char *key, unsigned count,
                              struct properties **out, uniqd_error *err);
/* Zeroed, and only once. */
uniqd_status answer_add_backing(struct answer *answer, size_t count, size_t size, uniqd_error *err);
/* An empty table with room for that many members, and backing of that size for each. */
uniqd_status answer_begin_members(struct answer *answer, unsigned most, size_t size,
                                  uniqd_error *err);
/* Makes it a part's listing, and leaves it empty. */
uniqd_status answer_move_into(struct answer *answer, struct properties *part, uniqd_error *err);
bool parts_have_listings(const struct parts *parts);

/* An empty column for that role: with the elements of source or, given NULL, the role's own. */
uniqd_status answer_add_column(struct answer *answer, enum role role, const struct array *source,
                               uniqd_error *err);
/* One that has no elements and no layout until it is gathered. */
uniqd_status answer_add_gathered(struct answer *answer, enum role role, struct array *source,
                                 uniqd_error *err);
/* NULL if there is none. */
const struct answer_column *answer_column(const struct answer *answer, enum role role);
/* Leaves these lines, in this order, in the compacted columns that the job wrote. */
uniqd_status answer_keep_lines(struct answer *answer, const uint64_t *lines, uint64_t count,
                               uniqd_error *err);

/* Replaces its elements by zeroes, which cost nothing until they are written. */
uniqd_status column_reserve(struct answer_column *column, uint64_t length, uniqd_error *err);
/* Of a column of counts or indices, which are i64 as in NumPy. */
int64_t *column_numbers(const struct answer_column *column);
/* For a column of offsets: the row that holds that line of the compacted output. */
uint64_t column_row_of(const struct answer_column *offsets, uint64_t line);
/* Its elements, or its whole rows. */
uint64_t column_lines(const struct answer_column *column);
enum extent column_extent(const struct answer_column *column);

/* Leaves it empty. */
void answer_release(struct answer *answer);
