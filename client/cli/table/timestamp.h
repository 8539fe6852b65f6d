/* ISO 8601 dates and times in cells. */
#pragma once

#include "client/files/util/cell.h"

enum resolution { IN_DAYS, IN_SECONDS, IN_MILLISECONDS, IN_MICROSECONDS, IN_NANOSECONDS };

struct timestamp {
    int64_t seconds; /* since 1970; in UTC if it has a zone */
    int32_t nanoseconds;
    enum resolution unit; /* the coarsest that holds it; days only if it has no time */
    bool has_zone;
};

/* YYYY-MM-DD, then perhaps T or a space, HH:MM, :SS, a fraction, and Z or an offset. */
bool timestamp_parse(struct cell cell, struct timestamp *out);

/* Whether it starts with a date in some other form: 8/1/90, 08.01.1990, 8 Jan 1990, Jan 8, 1990. */
bool timestamp_is_lookalike(struct cell cell);

/* False if the count does not fit in 64 bits. */
bool timestamp_count(const struct timestamp *timestamp, enum resolution unit, int64_t *out);

/* As NumPy has it: "M8[s]". */
const char *resolution_code(enum resolution unit);
