/* The logical columns of a zip: each a field of values, with any offsets and flags after it. */
#pragma once

#include "proto/model/array.h"

#define NO_FIELD UINT32_MAX

/* Indices among the zip's fields, and so among its children. */
struct logical_column {
    uint32_t values, offsets, missing; /* the last two may be NO_FIELD */
    uint32_t end;                      /* where the next column starts */
};

/* The column that starts at that field; past the last field, one with no values. */
struct logical_column column_at(const uniqd_record *record, uint32_t field);

/* For a valid record, of a zip or not. */
#define FOR_EACH_COLUMN(name, record)                                                              \
    for (struct logical_column name = column_at(record, 0); (name).values != NO_FIELD;             \
         (name) = column_at(record, (name).end))

/* How many elements a zip of these children has. If all are bits, the most that it can have. */
uint64_t zip_length_of(const uniqd_record *record, const uniqd_array *children);

/* The length that a child must have if its zip has that one. Text's bytes keep their own. */
uint64_t zip_child_length(const uniqd_array *zip, uint32_t index, uint64_t length);

/* The part of a child that so many elements of its zip use, from that one. Offsets keep one more,
 * and text's bytes are not cut. With bits, start must be a multiple of 8. */
uniqd_array zip_child_slice(const uniqd_array *zip, uint32_t index, uint64_t start,
                            uint64_t length);

/* Checks one valid child against its field and its zip's length; what names the child. */
uniqd_status zip_validate_child(const uniqd_array *zip, uint32_t index, const char *what,
                                uniqd_error *err);
