/* Dates and times in cells. */
#pragma once

#include "client/files/util/cell.h"

enum { DAY_SECONDS = 86400 };

enum resolution { IN_DAYS, IN_SECONDS, IN_MILLISECONDS, IN_MICROSECONDS, IN_NANOSECONDS };

/* What a date in digits alone, with its year last, can have first. */
enum date_order { PLAIN_ORDER, DAY_FIRST, MONTH_FIRST, EITHER_FIRST };

struct timestamp {
    int64_t seconds; /* since 1970; in UTC if it has a zone */
    int32_t nanoseconds;
    enum resolution unit; /* the coarsest that holds it; days only if it has no time */
    enum date_order order;
    bool has_zone;
};

/* YYYY-MM-DD, then perhaps T or a space, H:MM, :SS, a fraction, AM or PM, and Z or an offset. */
bool timestamp_parse(struct cell cell, struct timestamp *out);

/* YYYY-MM-DD alone, in days since 1970. */
bool timestamp_parse_day(struct cell cell, int64_t *out);

/* A time as above, after a date in any common spelling with four digits for its year:
 * 2024/1/31, 31.01.2024, 1/31/2024, 31 Jan 2024, January 31, 2024. day_first settles EITHER_FIRST.
 */
bool timestamp_parse_any(struct cell cell, bool day_first, struct timestamp *out);

/* From 1, for a word of letters that is the first three or more of its English name; else 0. */
int month_named(struct cell word);

/* By strptime(). A format with no hour may be followed by a time as above, and one that ends in
 * seconds by their fraction. */
bool timestamp_parse_as(struct cell cell, const char *format, struct timestamp *out);

/* False if the count does not fit in 64 bits. */
static inline bool timestamp_count(const struct timestamp *timestamp, enum resolution unit,
                                   int64_t *out) {
    if (unit <= IN_SECONDS) {
        *out = unit == IN_DAYS ? timestamp->seconds / DAY_SECONDS : timestamp->seconds;
        return true;
    }
    static const int32_t counts[] = {1000, 1000000, 1000000000};
    const int32_t per_second = counts[unit - IN_MILLISECONDS];
    const int64_t fraction = (int64_t)timestamp->nanoseconds * per_second / 1000000000;
    return !__builtin_mul_overflow(timestamp->seconds, per_second, out) &&
           !__builtin_add_overflow(*out, fraction, out);
}

/* As NumPy has it: "M8[s]". */
const char *resolution_code(enum resolution unit);
