#include "client/cli/table/number.h"

/* The longest number holds any double in full. */
enum { LONGEST_NUMBER = 1100, HUGE_EXPONENT = 100000 };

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

bool number_parse(struct cell cell, char decimal, struct parsed_number *out) {
    *out = (struct parsed_number){0};
    if (cell_bytes(cell) > LONGEST_NUMBER) return false;
    bool negative;
    const char *end = cell.end, *first = take_sign(cell.start, end, &negative);
    out->negative = negative;
    const char *at = take_digits(first, end, 0, out);
    const ptrdiff_t leading = at - first;
    out->is_code = (leading > 1 && *first == '0') || (leading && at == end && *cell.start == '+');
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

struct power_of_ten powers_of_ten[2 * LARGEST_POWER + 1];

__attribute__((constructor)) static void fill_powers_of_ten(void) {
    struct power_of_ten *one = powers_of_ten + LARGEST_POWER;
    uint64_t fives = 1;
    for (int i = 0; i <= LARGEST_POWER; i++, fives *= 5) {
        const int shift = __builtin_clzll(fives), top = 127 - shift;
        one[-i] = (struct power_of_ten){(uint64_t)(((__uint128_t)1 << top) / fives), -i - top};
        one[i] = (struct power_of_ten){fives << shift, i - shift};
    }
}

static double real_from_text(struct cell cell, char decimal) {
    char text[LONGEST_NUMBER + 1], *end = text;
    for (const char *at = cell.start; at < cell.end; at++)
        if (*at != other_mark(decimal)) *end++ = (char)(*at == decimal ? '.' : *at);
    *end = '\0';
    return strtod(text, NULL);
}

double number_real(const struct parsed_number *number, struct cell cell, char decimal) {
    double real;
    if (number->is_cut || !scale_by_product(number->digits, number->exponent, &real))
        return real_from_text(cell, decimal);
    return number->negative ? -real : real;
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
