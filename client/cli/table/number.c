#include "client/cli/table/number.h"

#include <float.h>
#include <stdlib.h>

#include "proto/util/base.h"

/* The longest number holds any double in full. */
enum { LONGEST_NUMBER = 1100, LONGEST_DECORATED = 40, HUGE_EXPONENT = 100000 };

/* Adds a run of digits, each of which moves the exponent by step. */
static inline const char *take_digits(const char *at, const char *end, int step,
                                      struct parsed_number *number) {
    const char *first = at;
    uint64_t digits = number->digits;
    for (; at < end && is_digit(*at); at++) {
        const unsigned digit = (unsigned)(*at - '0');
        if (digits < UINT64_MAX / 10 || (digits == UINT64_MAX / 10 && digit <= UINT64_MAX % 10)) {
            digits = digits * 10 + digit;
        } else {
            number->is_cut |= digit != 0;
            number->exponent++;
        }
    }
    number->digits = digits;
    number->exponent += step * (int)(at - first);
    return at;
}

static inline const char *take_sign(const char *at, const char *end, bool *negative) {
    *negative = at < end && *at == '-';
    return at + (at < end && (*at == '-' || *at == '+'));
}

static bool take_exponent(const char *at, const char *end, struct parsed_number *number) {
    bool negative;
    const char *first = take_sign(at, end, &negative);
    int exponent = 0;
    for (at = first; at < end && is_digit(*at); at++)
        exponent = MIN(exponent * 10 + (*at - '0'), HUGE_EXPONENT);
    number->exponent += negative ? -exponent : exponent;
    number->has_exponent = true;
    return at > first && at == end;
}

bool number_parse_any(struct cell cell, char decimal, struct parsed_number *out) {
    *out = (struct parsed_number){0};
    if (cell_bytes(cell) > LONGEST_NUMBER) return false;
    bool negative;
    const char *end = cell.end, *first = take_sign(cell.start, end, &negative);
    out->negative = negative;
    const char *at = take_digits(first, end, 0, out);
    const ptrdiff_t leading = at - first;
    out->is_padded = leading > 1 && *first == '0';
    if (at == end) return leading > 0;

    const bool may_group = leading > 0 && leading <= GROUP_DIGITS && *first != '0';
    out->is_ambiguous = may_group && end - at == GROUP_DIGITS + 1;
    while (may_group && at < end && *at == other_mark(decimal)) {
        const char *group = at + 1;
        at = take_digits(group, end, 0, out);
        if (at - group != GROUP_DIGITS) return false;
        out->has_marks = true;
    }
    if (at < end && *at == decimal) {
        at = take_digits(at + 1, end, -1, out);
        if (at - first == 1) return false;
        out->has_marks = out->has_fraction = true;
    }
    if (at == end) return true;
    out->is_ambiguous = false;
    return at > first && (*at == 'e' || *at == 'E') && take_exponent(at + 1, end, out);
}

static double real_from_text(struct cell cell, char decimal) {
    char text[LONGEST_NUMBER + 1], *end = text;
    for (const char *at = cell.start; at < cell.end; at++)
        if (*at != other_mark(decimal)) *end++ = (char)(*at == decimal ? '.' : *at);
    *end = '\0';
    return strtod(text, NULL);
}

#define POWERS(s)                                                                                  \
    1e0##s, 1e1##s, 1e2##s, 1e3##s, 1e4##s, 1e5##s, 1e6##s, 1e7##s, 1e8##s, 1e9##s, 1e10##s,       \
        1e11##s, 1e12##s, 1e13##s, 1e14##s, 1e15##s, 1e16##s, 1e17##s, 1e18##s, 1e19##s, 1e20##s,  \
        1e21##s, 1e22##s

/* Clinger's fast path: with exact digits and an exact power of ten, one operation rounds right. */
static inline bool scale_exactly(uint64_t digits, int exponent, double *out) {
    static const double powers[] = {POWERS()};
    const size_t power = (size_t)abs(exponent);
    if (digits >> DBL_MANT_DIG == 0 && power < COUNT_OF(powers)) {
        const double exact = (double)(int64_t)digits;
        *out = exponent < 0 ? exact / powers[power] : exact * powers[power];
        return true;
    }
#if LDBL_MANT_DIG == 64
    /* Rounding twice can go wrong only if the first lands halfway between two doubles. */
    static const long double wide_powers[] = {POWERS(L), 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};
    if (power < COUNT_OF(wide_powers)) {
        const long double wide = exponent < 0 ? (long double)digits / wide_powers[power]
                                              : (long double)digits * wide_powers[power];
        uint64_t significand;
        memcpy(&significand, &wide, sizeof significand);
        *out = (double)wide;
        return (significand & 0x7ff) != 0x400;
    }
#endif
    return false;
}

double number_real(const struct parsed_number *number, struct cell cell, char decimal) {
    double real;
    if (number->is_cut || !scale_exactly(number->digits, number->exponent, &real))
        return real_from_text(cell, decimal);
    static const double signs[] = {1, -1}; /* a branch on the sign is often mispredicted */
    return real * signs[number->negative];
}

bool number_magnitude(const struct parsed_number *number, uint64_t *out) {
    uint64_t magnitude = number->digits;
    if (number->is_cut) return false;
    for (int i = number->exponent; i > 0 && magnitude; i--)
        if (__builtin_mul_overflow(magnitude, 10, &magnitude)) return false;
    for (int i = number->exponent; i < 0 && magnitude; i++, magnitude /= 10)
        if (magnitude % 10) return false;
    *out = magnitude;
    return true;
}

static size_t decoration_bytes(struct cell rest) {
    static const char *const decorations[] = {" ", "'", "$", "%", "(",      ")",      "€",
                                              "£", "¥", "’", "−", "\u00a0", "\u2009", "\u202f"};
    for (size_t i = 0; i < COUNT_OF(decorations); i++) {
        if (*decorations[i] != *rest.start) continue;
        const size_t bytes = strlen(decorations[i]);
        if (bytes <= cell_bytes(rest) && !memcmp(rest.start, decorations[i], bytes)) return bytes;
    }
    return 0;
}

bool number_is_decorated(struct cell cell) {
    char bare[LONGEST_DECORATED], *end = bare;
    if (cell_bytes(cell) > sizeof bare) return false;
    while (cell.start < cell.end) {
        const char c = *cell.start;
        if (is_letter(c)) return false;
        const size_t skipped = is_digit(c) ? 0 : decoration_bytes(cell);
        if (!skipped) *end++ = c;
        cell.start += MAX(skipped, 1);
    }
    struct parsed_number number;
    return number_parse((struct cell){bare, end}, '.', &number) ||
           number_parse((struct cell){bare, end}, ',', &number);
}
