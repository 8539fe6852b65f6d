/* Text as arrays: a table's columns are a container, and bare numbers are one array. */
#pragma once

#include "client/cli/formats/read_options.h"
#include "client/files/formats/reader.h"

uniqd_status tabular_open(struct file_reader *reader, struct input *input, uniqd_error *err);

/* Call it on two arrays that are to be compared (equal, diff, a set), once they are loaded and
 * their fields are paired by position. Where both came from tables, it types each pair of columns
 * together, and updates the arrays in place. For any other containers it does nothing. */
uniqd_status tabular_type_together(const struct container *a_source, struct array *a,
                                   const struct container *b_source, struct array *b,
                                   uniqd_error *err);
