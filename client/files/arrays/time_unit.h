/* NumPy's units of time: converting counts of them, and writing those as dates. */
#pragma once

#include "client/files/util/text.h"

struct time_unit {
    bool is_date;  /* counted from 1970; else a duration */
    unsigned base; /* from years, 0, to ever finer ones */
    int64_t multiple;
};

/* "M8[D]", "m8[10ms]" */
bool time_unit_parse(const char *code, struct time_unit *out);
struct short_text time_unit_code(struct time_unit unit);

/* One in which counts of both are whole. Dates and durations have none, nor have durations in
 * months and in days. */
bool time_unit_common(struct time_unit a, struct time_unit b, struct time_unit *out);

/* To a unit from time_unit_common(). False if the result would not fit. */
bool time_convert(int64_t count, struct time_unit from, struct time_unit to, int64_t *out);

struct moment {
    int64_t seconds, attoseconds; /* since 1970, and within that second */
};

/* The last count of a unit of dates that is not after a moment of the years 0 to 9999. False if
 * that count or the next does not fit. */
bool time_floor(struct moment moment, struct time_unit unit, int64_t *out, bool *is_exact);

/* As NumPy writes it: 2013-01-01T06:00 or NaT; a duration is "90 s". */
struct short_text time_text(int64_t count, struct time_unit unit);
