/* Reading the columns of CSV, TSV or numbers as text. Messages name a line, and leave the file's
 * name to the caller. */
#pragma once

#include <stdio.h>

#include "client/cli/table/column.h"
#include "client/cli/table/options.h"
#include "client/files/arrays/dictionary.h"

struct column {
    uniqd_type type;
    char code[24]; /* of datetimes, as NumPy has it: "M8[s]"; they are i64, and NaT is INT64_MIN */
    uint64_t length;
    struct mapping memory;         /* packed elements from its start, writable */
    struct dictionary *dictionary; /* of text, whose elements are u32 codes; else NULL */
};

/* Accepts a zeroed column, and one whose memory or dictionary was taken and zeroed. */
static inline void column_release(struct column *column) {
    memory_release(&column->memory);
    dictionary_free(column->dictionary);
    *column = (struct column){0};
}

/* A dtype: f64, but an integer that it would round is refused. */
#define TABLE_EXACT_F64 "exact f64"

/* The text is the taken bytes, which the caller has just read from the file, and then the rest of
 * the file. It may be a pipe, and may be closed afterwards. Binary data is refused. */
uniqd_status table_open(FILE *file, const char *taken, size_t taken_bytes,
                        const struct table_options *options, struct text_table **out,
                        uniqd_error *err);

unsigned table_width(const struct text_table *table);
bool table_has_header(const struct text_table *table);
/* A column without a name goes by its number: "0". */
const char *table_name(const struct text_table *table, unsigned index);

/* Fails if the first row may be a header or data. Call it before reading columns that the user did
 * not name. */
uniqd_status table_check_header(const struct text_table *table, uniqd_error *err);

/* By name, or else by number from 0. Refuses a name that two columns have; suggests a near one. */
uniqd_status table_find(const struct text_table *table, const char *name, unsigned *index,
                        uniqd_error *err);

/* Reads count columns into out[], and may be called again. dtype is NULL to guess each one's type,
 * or "text", "datetime" or a type's name such as "f32". The caller ends each with column_release().
 */
uniqd_status table_read(const struct text_table *table, const unsigned *indices, unsigned count,
                        const char *dtype, struct column *out, uniqd_error *err);

/* Reads every column. One whose cells are unclear or do not suit the dtype fails alone: it stays
 * zeroed, with the cause in its place among the refusals. */
uniqd_status table_read_all(const struct text_table *table, const char *dtype, struct column *out,
                            uniqd_error *refusals, uniqd_error *err);

/* Accepts NULL. Columns outlive their table. */
void table_close(struct text_table *table);
