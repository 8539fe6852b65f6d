/* Where a zip's fields lie in its record, and its children in one piece of memory. */
#pragma once

#include "proto/model/columns.h"

/* Sets their offsets as in a C struct of the values, with any flags at its end. */
uniqd_record record_lay_out(uniqd_field *fields, uint32_t count);

/* A child of a field that is an array is records, and points to one of these. */
struct child_layout {
    uniqd_record record;
    uniqd_field field;
};

/* The packed child, with no memory, that holds so many values of a field of numbers. */
uniqd_array child_for_field(const uniqd_field *field, uint64_t length, struct child_layout *layout);

enum { CHILD_ALIGNMENT = 256 };

/* Sets the offsets of valid, packed children so that they follow one another, each at a multiple of
 * CHILD_ALIGNMENT. Gives where the last ends. */
uint64_t children_lay_out(uniqd_array *children, uint32_t count);
