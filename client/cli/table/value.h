/* Parsing one cell by itself, and the traits by which its column is typed. */
#pragma once

#include "client/cli/table/number.h"
#include "client/cli/table/timestamp.h"

/* No cell's traits depend on the type or the decimal mark that its column was expected to have. */
enum trait {
    TRAIT_WORD,
    TRAIT_BOOLEAN,
    TRAIT_NAN,

    TRAIT_NUMBER,
    TRAIT_REAL, /* written with a fraction or an exponent */
    TRAIT_CODE, /* 007, +15550100 */
    TRAIT_NEGATIVE,
    TRAIT_PAST_I64,
    TRAIT_PAST_U64,  /* or below the lowest i64 */
    TRAIT_NO_DOUBLE, /* an integer that a double would round */
    TRAIT_ROUNDED,   /* a fraction with more digits than a double holds */
    TRAIT_POINT,     /* a number only with a decimal point */
    TRAIT_COMMA,
    TRAIT_UNSURE_POINT, /* 1.234 */
    TRAIT_UNSURE_COMMA,

    TRAIT_TIME,
    TRAIT_SECONDS, /* one for each resolution finer than days */
    TRAIT_MILLISECONDS,
    TRAIT_MICROSECONDS,
    TRAIT_NANOSECONDS,
    TRAIT_FAR, /* too far from 1970 for nanoseconds */
    TRAIT_ZONED,
    TRAIT_LOCAL,
    TRAIT_DAY_FIRST, /* one for each date_order but the plain one */
    TRAIT_MONTH_FIRST,
    TRAIT_EITHER_FIRST,
    TRAIT_FORMATTED, /* --date-format fits it */
    TRAIT_UNFORMATTED,

    TRAIT_UNFIT, /* for the type that --dtype gives */
    TRAIT_NOT_UTF8,
    TRAITS,
};

#define HAS(name) (UINT32_C(1) << TRAIT_##name)

static inline uint32_t time_traits(const struct timestamp *timestamp) {
    int64_t count;
    return (timestamp->unit ? HAS(SECONDS) << (timestamp->unit - IN_SECONDS) : 0) |
           (timestamp->order ? HAS(DAY_FIRST) << (timestamp->order - DAY_FIRST) : 0) |
           (timestamp->has_zone ? HAS(ZONED) : HAS(LOCAL)) |
           (timestamp_count(timestamp, IN_NANOSECONDS, &count) ? 0 : HAS(FAR));
}

/* true or false, in any letter case, with no branch on which. */
static inline bool boolean_parse(struct cell cell, bool *out) {
    static const char *const words[] = {"fals", "true"};
    uint32_t start;
    if (cell_bytes(cell) - sizeof start > 1) return false;
    memcpy(&start, cell.start, sizeof start);
    start |= 0x20202020;
    *out = cell_bytes(cell) == sizeof start;
    return memcmp(&start, words[*out], sizeof start) == 0 && (cell.end[-1] | ' ') == 'e';
}

/* How a column writes its values. */
struct spelling {
    char decimal;
    bool decimal_is_given; /* else it is only the first mark to be tried */
    bool day_first;
    const char *date_format;
    bool by_format; /* else the format is only tried, for its traits */
};

struct cell_value {
    double real;
    struct parsed_number number; /* of a boolean too */
    struct timestamp timestamp;
};

/* Returns its traits, which say what has been filled in. A missing cell has none. */
uint32_t value_parse(struct cell cell, const struct spelling *spelling, struct cell_value *out);

/* 1 for a value, -1 for a word, and 0 for a missing cell. A lookalike, such as $12 or 1/2/90, is
 * text, but votes as a value. is_lookalike may be NULL. */
int cell_vote(struct cell cell, bool *is_lookalike);
