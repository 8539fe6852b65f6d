/* Decimal numbers in cells, kept exact until a type is chosen for them. */
#pragma once

#include "client/files/util/cell.h"

/* Its value is digits * 10^exponent. */
struct parsed_number {
    uint64_t digits;
    int exponent;
    bool negative : 1;
    bool is_cut : 1;       /* it has more significant digits than fit */
    bool has_fraction : 1; /* or at least the mark for one */
    bool has_exponent : 1;
    bool has_marks : 1;    /* a decimal mark, or marks between thousands */
    bool is_ambiguous : 1; /* 1.234 and 1,234 are numbers with either decimal mark */
    bool is_padded : 1;    /* 007 */
};

enum { SAFE_DIGITS = 19, GROUP_DIGITS = 3 };

/* number_parse() without its shortcut. */
bool number_parse_any(struct cell cell, char decimal, struct parsed_number *out);

/* The decimal mark is '.' or ',', and the other one may stand between thousands. */
static inline bool number_parse(struct cell cell, char decimal, struct parsed_number *out) {
    if (cell_bytes(cell) - 1 >= SAFE_DIGITS) return number_parse_any(cell, decimal, out);
    /* Most numbers are a few digits and at most one mark, which a single loop reads. */
    const bool negative = *cell.start == '-';
    const char *first = cell.start + negative, *mark = cell.end;
    uint64_t digits = 0;
    for (const char *at = first; at < cell.end; at++) {
        if (is_digit(*at)) digits = digits * 10 + (unsigned)(*at - '0');
        else if (*at == decimal && mark == cell.end) mark = at;
        else return !is_letter(*first) && number_parse_any(cell, decimal, out);
    }
    const bool has_mark = mark != cell.end;
    if (cell.end - first == has_mark) return false;
    const int decimals = (int)(cell.end - mark) - has_mark;
    const size_t leading = (size_t)(mark - first);
    *out = (struct parsed_number){digits,
                                  -decimals,
                                  negative,
                                  .has_fraction = has_mark,
                                  .has_marks = has_mark,
                                  .is_ambiguous = (decimals == GROUP_DIGITS) &
                                                  (leading - 1 < GROUP_DIGITS) & (*first != '0'),
                                  .is_padded = (leading > 1) & (*first == '0')};
    return true;
}

/* The nearest double, given what number_parse() was given. */
double number_real(const struct parsed_number *number, struct cell cell, char decimal);

/* False unless it is a whole number below 2^64. */
bool number_magnitude(const struct parsed_number *number, uint64_t *out);

/* Whether it would be a number without its currency, percent sign or unusual marks: $1 200. */
bool number_is_decorated(struct cell cell);

static inline char other_mark(char decimal) { return decimal == '.' ? ',' : '.'; }
