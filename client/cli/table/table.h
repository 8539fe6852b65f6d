/* Reading the columns of CSV, TSV or numbers as text. Messages name a line, and leave the file's
 * name to the caller. */
#pragma once

#include <stdio.h>

#include "client/cli/table/column.h"
#include "client/cli/table/notes.h"
#include "client/cli/table/options.h"

struct text_table;

/* The text is the taken bytes, which the caller has just read from the file, and then the rest of
 * the file. It may be a pipe, and may be closed afterwards. Binary data is refused. */
uniqd_status table_open(FILE *file, const char *taken, size_t taken_bytes,
                        const struct table_options *options, struct text_table **out,
                        uniqd_error *err);

unsigned table_width(const struct text_table *table);
bool table_starts_with(const struct text_table *table, const char *start);
bool table_has_header(const struct text_table *table);
const char *table_name(const struct text_table *table, unsigned index);

/* By name, or else by number from 0. A refusal suggests a near name. */
uniqd_status table_find(const struct text_table *table, const char *name, unsigned *index,
                        uniqd_error *err);

/* Marks a column to be read along with the next that is, in the same pass over the text. */
void table_want(struct text_table *table, unsigned index);

/* Reads the marked columns now. */
uniqd_status table_read(struct text_table *table, uniqd_error *err);

/* Reads a column, unless it has been. UNIQD_E_UNAVAILABLE is for cells that do not suit the type
 * that was asked for, which leaves the other columns usable. */
uniqd_status table_column(struct text_table *table, unsigned index, const struct table_column **out,
                          uniqd_error *err);

/* Gives two columns that have been read the type that their cells call for together: integers
 * beside fractions become f64, and anything beside text becomes text. One whose type changes is
 * read again by the next table_column(), which moves its parts. */
void table_type_together(struct text_table *a, unsigned a_index, struct text_table *b,
                         unsigned b_index);

/* Reads all the columns. If they are all numbers, and one type holds them, it gives them that. */
uniqd_status table_type_as_matrix(struct text_table *table, bool *is_matrix, uniqd_error *err);

/* What was skipped or guessed so far; empty if nothing was. */
struct notes table_notes(const struct text_table *table);

/* Accepts NULL. */
void table_close(struct text_table *table);
