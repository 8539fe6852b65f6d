#include "client/cli/arrays/times.h"

#include <math.h>
#include <stdatomic.h>

#include "client/cli/table/timestamp.h"
#include "client/files/arrays/arrange.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

struct time_unit times_unit(const struct field *field) {
    struct time_unit unit;
    time_unit_parse(field->code, &unit);
    return unit;
}

struct rescaling {
    struct time_unit from, to;
    const char *counts;
    char *converted;
    uint64_t stride, converted_stride;
    unsigned items;
    _Atomic bool overflows;
};

static void rescale_range(void *context, uint64_t first, uint64_t end) {
    struct rescaling *pass = context;
    for (uint64_t element = first; element < end; element++) {
        for (size_t i = 0; i < pass->items; i++) {
            int64_t count;
            memcpy(&count, pass->counts + element * pass->stride + i * sizeof count, sizeof count);
            if (!time_convert(count, pass->from, pass->to, &count)) pass->overflows = true;
            memcpy(pass->converted + element * pass->converted_stride + i * sizeof count, &count,
                   sizeof count);
        }
    }
}

/* Points the pass at the counts, and at memory of the array's own for the new ones. The caller
 * releases *old after the pass. */
static uniqd_status make_writable(struct array *array, unsigned index, struct rescaling *pass,
                                  struct array_part *old, uniqd_error *err) {
    TRY(array_decode_strings(array, err));
    TRY(array->columns ? array_fetch(array, err) : array_own(array, err));
    const struct field *field = &array->layout.fields[index];
    if (!array->columns) {
        pass->counts = pass->converted = array->memory.start + field->offset;
        pass->stride = pass->converted_stride = array->stride;
        return UNIQD_OK;
    }
    struct array_part *values = &array_column(array, index)->values, fresh;
    TRY(part_reserve(field->type, field->count, array->length, &fresh, err));
    *old = *values;
    *values = fresh;
    pass->counts = part_at(old, 0);
    pass->stride = part_stride(old);
    pass->converted = fresh.memory.start;
    pass->converted_stride = part_stride(&fresh);
    return UNIQD_OK;
}

static uniqd_status rescale(struct array *array, unsigned index, struct time_unit unit,
                            uniqd_error *err) {
    struct field *field = &array->layout.fields[index];
    struct rescaling pass = {times_unit(field), unit, .items = MAX(field->count, 1)};
    if (pass.from.base == unit.base && pass.from.multiple == unit.multiple) return UNIQD_OK;
    struct array_part old = {0};
    TRY(make_writable(array, index, &pass, &old, err));
    uniqd_parallel_for(array->length, FRESH_BYTES_PER_THREAD / pass.converted_stride, rescale_range,
                       &pass);
    memory_release(&old.memory);
    field = &array->layout.fields[index];
    if (pass.overflows)
        return error_set(err, UNIQD_E_LIMIT, "%s has times in %s that %s cannot hold",
                         array->name.text, field->code, time_unit_code(unit).text);
    snprintf(field->code, sizeof field->code, "%.23s", time_unit_code(unit).text);
    return UNIQD_OK;
}

uniqd_status times_unify(struct array *a, struct array *b, unsigned field, uniqd_error *err) {
    const struct field *left = &a->layout.fields[field], *right = &b->layout.fields[field];
    struct time_unit unit;
    if (!time_unit_common(times_unit(left), times_unit(right), &unit))
        return error_set(err, UNIQD_E_INVALID,
                         "%s has times in %s, which cannot be compared with the %s of %s",
                         a->name.text, left->code, right->code, b->name.text);
    TRY(rescale(a, field, unit, err));
    return rescale(b, field, unit, err);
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

const char *date_completion(size_t length) {
    if (length == strlen("2013")) return "-01-01";
    if (length == strlen("2013-01")) return "-01";
    return length == strlen("2013-01-31T06") ? ":00" : "";
}

bool date_parse(const char *text, size_t length, struct moment *out) {
    const struct cell typed = cell_trimmed((struct cell){text, text + length});
    length = cell_bytes(typed);
    const char *rest = date_completion(length);
    char whole[64];
    if (length + strlen(rest) >= sizeof whole) return false;
    const char *end = stpcpy(mempcpy(whole, typed.start, length), rest);
    const int64_t attoseconds = take_attoseconds(whole);
    struct timestamp timestamp;
    if (!timestamp_parse((struct cell){whole, end}, &timestamp) &&
        (!timestamp_parse_any((struct cell){whole, whole + length}, false, &timestamp) ||
         timestamp.order == EITHER_FIRST))
        return false;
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
    if (wants_equal) return is_exact ? uniqd_int(count) : uniqd_real(NAN);
    return uniqd_int(count + (rounds_up && !is_exact));
}
