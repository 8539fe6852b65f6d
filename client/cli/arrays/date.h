/* A date that the user typed, and where it falls among the values of a field of datetimes. */
#pragma once

#include "client/cli/arrays/times.h"

/* 2013, 2013-01, 2013-01-31, 2013-01-31T06, or any time that a table's cell may hold. */
bool date_parse(const char *text, size_t length, struct moment *out);

/* For a settled field: the number that its values compare with as they do with the date. */
uniqd_scalar date_threshold(struct moment date, const struct field *field,
                            uniqd_comparison comparison);
