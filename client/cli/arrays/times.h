/* Datetimes and timedeltas, in a form in which a job treats NaT as it does NaN.
 *
 * Times with no NaT stay i64. Beside a NaT they become f64: of the same value if that is exact, or
 * else "ranked", with the count's magnitude as their bits, which compare and sort alike.
 */
#pragma once

#include "client/files/arrays/array.h"
#include "client/files/arrays/time_unit.h"

/* Converts that field of each array to one common unit and encoding. */
uniqd_status times_unify(struct array *arrays, unsigned count, unsigned field, uniqd_error *err);

struct time_unit times_unit(const struct field *field);

/* The count of its unit that a value of the field stands for. */
int64_t times_count(const struct field *field, const void *value);

/* The scalar that encodes that count in the field; NaN if none can. */
uniqd_scalar times_scalar(const struct field *field, int64_t count);

/* The same, but the nearest such number above or below the count if no value can stand for it. */
uniqd_scalar times_scalar_near(const struct field *field, int64_t count, bool above);

/* 2013, 2013-01, 2013-01-31, 2013-01-31T06, or any time that a table's cell may hold. */
bool date_parse(const char *text, size_t length, struct moment *out);

/* After times_unify(): the scalar that the field's values compare with as they do with the date. */
uniqd_scalar date_threshold(struct moment date, const struct field *field,
                            uniqd_comparison comparison);
