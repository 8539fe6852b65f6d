#include "client/cli/arrays/date.h"

#include <math.h>

#include "client/cli/table/instant.h"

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
    struct instant instant;
    if (!instant_parse((struct cell){whole, end}, &instant)) return false;
    *out = (struct moment){instant.seconds, (int64_t)instant.nanoseconds * BILLION + attoseconds};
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
