#include "client/cli/arrays/times.h"

#include <math.h>
#include <stdatomic.h>

#include "client/cli/table/timestamp.h"
#include "client/files/arrays/arrange.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

#define INFINITY_BITS INT64_C(0x7ff0000000000000)

enum { HAS_NAT = 1, HAS_INEXACT = 2, HAS_UNRANKABLE = 4, HAS_OVERFLOW = 8 };

/* One pass over a field, which either collects HAS_* flags or rewrites the values. */
struct time_pass {
    const struct array *array;
    const struct field *field;
    struct time_unit from, to;
    const struct field *form; /* the target encoding; NULL to collect flags */
    _Atomic unsigned flags;
};

struct time_unit times_unit(const struct field *field) {
    struct time_unit unit;
    time_unit_parse(field->code, &unit);
    return unit;
}

static bool is_exact(int64_t count) {
    const double real = (double)count;
    return real < 0x1p63 && (int64_t)real == count;
}

static bool is_rankable(int64_t count) { return count > -INFINITY_BITS && count < INFINITY_BITS; }

static unsigned flags_of(int64_t count) {
    if (count == NOT_A_TIME) return HAS_NAT;
    return (is_exact(count) ? 0 : HAS_INEXACT) | (is_rankable(count) ? 0 : HAS_UNRANKABLE);
}

uniqd_scalar times_scalar(const struct field *field, int64_t count) {
    if (field->type == UNIQD_I64) return uniqd_int(count);
    if (count == NOT_A_TIME || !(field->is_ranked ? is_rankable : is_exact)(count))
        return uniqd_real(NAN);
    uniqd_scalar scalar = uniqd_real((double)count);
    if (field->is_ranked) scalar.as.i = count < 0 ? INT64_MIN | -count : count;
    return scalar;
}

uniqd_scalar times_scalar_near(const struct field *field, int64_t count, bool above) {
    const uniqd_scalar exact = times_scalar(field, count);
    if (exact.kind != UNIQD_REAL || !isnan(exact.as.f)) return exact;
    if (field->is_ranked) return uniqd_real(count < 0 ? -INFINITY : INFINITY);
    const double nearest = (double)count;
    if (((long double)nearest > count) == above) return uniqd_real(nearest);
    return uniqd_real(nextafter(nearest, above ? INFINITY : -INFINITY));
}

int64_t times_count(const struct field *field, const void *value) {
    uniqd_scalar scalar;
    memcpy(&scalar.as, value, sizeof scalar.as);
    if (field->type == UNIQD_I64) return scalar.as.i;
    if (isnan(scalar.as.f)) return NOT_A_TIME;
    if (!field->is_ranked) return (int64_t)scalar.as.f;
    return scalar.as.i < 0 ? -(scalar.as.i & INT64_MAX) : scalar.as.i;
}

static bool changes_unit(const struct time_pass *pass) {
    return pass->from.base != pass->to.base || pass->from.multiple != pass->to.multiple;
}

static void visit(void *context, uint64_t first, uint64_t end) {
    struct time_pass *pass = context;
    const struct array *array = pass->array;
    const bool converts = changes_unit(pass);
    unsigned flags = 0;
    for (uint64_t element = first; element < end; element++) {
        for (unsigned i = 0; i < MAX(pass->field->count, 1); i++) {
            int64_t count;
            const uint64_t at = element * array->stride + pass->field->offset + i * sizeof count;
            memcpy(&count, array->data + at, sizeof count);
            if (pass->field->big_endian) count = (int64_t)__builtin_bswap64((uint64_t)count);
            if (converts && !time_convert(count, pass->from, pass->to, &count))
                flags |= HAS_OVERFLOW;
            if (!pass->form) {
                flags |= flags_of(count);
                continue;
            }
            const uniqd_scalar value = times_scalar(pass->form, count);
            memcpy(array->memory.start + at, &value.as, sizeof count);
        }
    }
    pass->flags |= flags;
}

static struct time_pass pass_over(const struct array *array, unsigned index, struct time_unit to) {
    const struct field *field = &array->layout.fields[index];
    return (struct time_pass){array, field, times_unit(field), .to = to};
}

static uniqd_status inspect_times(struct array *array, unsigned index, struct time_unit unit,
                                  unsigned *flags, uniqd_error *err) {
    TRY(array_fetch(array, err));
    struct time_pass pass = pass_over(array, index, unit);
    uniqd_parallel_for(array->length, BYTES_PER_THREAD / array->stride, visit, &pass);
    *flags |= pass.flags;
    if (!(pass.flags & HAS_OVERFLOW)) return UNIQD_OK;
    return error_set(err, UNIQD_E_LIMIT, "%s has times in %s that %s cannot hold", array->name.text,
                     pass.field->code, time_unit_code(unit).text);
}

static uniqd_status rewrite(struct array *array, unsigned index, struct time_unit unit,
                            unsigned flags, uniqd_error *err) {
    struct time_pass pass = pass_over(array, index, unit);
    if (!(flags & HAS_NAT) && !changes_unit(&pass)) return UNIQD_OK;
    TRY(array_own(array, err));
    struct field *field = &array->layout.fields[index];
    if (changes_unit(&pass))
        snprintf(field->code, sizeof field->code, "%.23s", time_unit_code(unit).text);
    if (flags & HAS_NAT) field->type = UNIQD_F64;
    field->is_ranked = flags & HAS_NAT && flags & HAS_INEXACT;
    pass.field = pass.form = field;
    uniqd_parallel_for(array->length, BYTES_PER_THREAD / array->stride, visit, &pass);
    return UNIQD_OK;
}

uniqd_status times_unify(struct array *arrays, unsigned count, unsigned field, uniqd_error *err) {
    const struct array *last = &arrays[count - 1];
    const struct field *a = &arrays->layout.fields[field], *b = &last->layout.fields[field];
    struct time_unit unit;
    if (!time_unit_common(times_unit(a), times_unit(b), &unit))
        return error_set(err, UNIQD_E_INVALID,
                         "%s has times in %s, which cannot be compared with the %s of %s",
                         arrays->name.text, a->code, b->code, last->name.text);
    unsigned flags = 0;
    for (unsigned i = 0; i < count; i++) TRY(inspect_times(&arrays[i], field, unit, &flags, err));
    if (flags == (HAS_NAT | HAS_INEXACT | HAS_UNRANKABLE))
        return error_set(err, UNIQD_E_LIMIT,
                         "%s has both NaT and times at the very end of their range; --dtype i64 "
                         "reads them as plain counts",
                         arrays->name.text);
    for (unsigned i = 0; i < count; i++) TRY(rewrite(&arrays[i], field, unit, flags, err));
    return UNIQD_OK;
}

enum { CELL_DIGITS = 9, MOST_DIGITS = 18, BILLION = 1000000000 };

/* A cell's fraction stops at nanoseconds, so this reads the digits past those, and zeroes them. */
static int64_t take_attoseconds(char *text) {
    char *point = strchr(text, '.');
    const size_t digits = point ? strspn(point + 1, "0123456789") : 0;
    int64_t attoseconds = 0;
    for (size_t i = CELL_DIGITS; i < MOST_DIGITS; i++) {
        attoseconds = attoseconds * 10 + (i < digits ? point[1 + i] - '0' : 0);
        if (i < digits) point[1 + i] = '0';
    }
    return attoseconds;
}

bool date_parse(const char *text, size_t length, struct moment *out) {
    const struct cell typed = cell_trimmed((struct cell){text, text + length});
    length = cell_bytes(typed);
    /* NumPy prints a year, a month or an hour alone, which in a table would be no time. */
    const char *rest = length == strlen("2013")            ? "-01-01"
                       : length == strlen("2013-01")       ? "-01"
                       : length == strlen("2013-01-31T06") ? ":00"
                                                           : "";
    char whole[64];
    if (length + strlen(rest) >= sizeof whole) return false;
    const char *end = stpcpy(mempcpy(whole, typed.start, length), rest);
    const int64_t attoseconds = take_attoseconds(whole);
    struct timestamp timestamp;
    if (!timestamp_parse((struct cell){whole, end}, &timestamp)) return false;
    *out =
        (struct moment){timestamp.seconds, (int64_t)timestamp.nanoseconds * BILLION + attoseconds};
    return true;
}

uniqd_scalar date_threshold(struct moment date, const struct field *field,
                            uniqd_comparison comparison) {
    const bool wants_equal = comparison == UNIQD_EQ || comparison == UNIQD_NE;
    const bool rounds_up = comparison == UNIQD_LT || comparison == UNIQD_GE;
    int64_t count;
    bool is_exact;
    if (!time_floor(date, times_unit(field), &count, &is_exact))
        return uniqd_real(wants_equal ? NAN : date.seconds < 0 ? -INFINITY : INFINITY);
    if (wants_equal) return is_exact ? times_scalar(field, count) : uniqd_real(NAN);
    return times_scalar_near(field, count + (rounds_up && !is_exact), rounds_up);
}
