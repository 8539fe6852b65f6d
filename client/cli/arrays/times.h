/* Datetimes and timedeltas: converting their units, and comparing them with a written date. */
#pragma once

#include "client/files/arrays/array.h"
#include "client/files/arrays/time_unit.h"

/* Converts that field of both arrays to one unit. */
uniqd_status times_unify(struct array *a, struct array *b, unsigned field, uniqd_error *err);

struct time_unit times_unit(const struct field *field);

/* NumPy prints a year, a month or an hour alone, which in a table would be no time. This is what
 * to add to a date of that length. */
const char *date_completion(size_t length);

/* 2013, 2013-01, 2013-01-31, 2013-01-31T06, or a table's cell that can be read only one way. */
bool date_parse(const char *text, size_t length, struct moment *out);

/* The scalar that the field's values compare with as they do with the date; NaN if none equals it.
 */
uniqd_scalar date_threshold(struct moment date, const struct field *field,
                            uniqd_comparison comparison);
