/* The fast path for numbers of plain digits, which reads eight at a time. Each function leaves to
 * value_parse() a cell that is anything else, or whose traits could change its column's type. */
#pragma once

#include "client/cli/table/number.h"

enum { SAFE_DIGITS = 19, WORD_DIGITS = 8, PLAIN_BYTES = 3 * WORD_DIGITS };

/* Appends a run of digits to *digits, and returns its end. It reads up to a word past that, and
 * stops after three words. */
static inline const char *take_plain_digits(const char *at, uint64_t *digits) {
    static const uint32_t powers[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    const uint64_t ones = UINT64_MAX / 0xff;
    for (int words = 0; words < PLAIN_BYTES / WORD_DIGITS; words++) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        word ^= ones * '0';
        const uint64_t others = (word | (word + ones * (0x80 - 10))) & ones * 0x80;
        const unsigned count = others ? (unsigned)__builtin_ctzll(others) / 8 : WORD_DIGITS;
        /* Moves them to the top, then sums neighbours into 2, 4 and 8 digits. */
        word = word << (32 - 4 * count) << (32 - 4 * count);
        word = (word * (10 << 8 | 1) >> 8) & UINT64_C(0x00ff00ff00ff00ff);
        word = (word * (100 << 16 | 1) >> 16) & UINT64_C(0x0000ffff0000ffff);
        *digits = *digits * powers[count] + (word * (UINT64_C(10000) << 32 | 1) >> 32);
        at += count;
        if (others) break;
    }
    return at;
}

struct plain_whole {
    uint64_t digits;
    bool negative;
    const char *first, *end; /* of its digits */
};

/* The text can be read up to the limit. */
static inline bool take_plain_whole(struct cell cell, const char *limit, bool may_be_negative,
                                    struct plain_whole *out) {
    if (limit - cell.start <= 2 * PLAIN_BYTES + 2) return false;
    *out = (struct plain_whole){.negative = may_be_negative & (*cell.start == '-')};
    out->first = cell.start + out->negative;
    out->end = take_plain_digits(out->first, &out->digits);
    return (out->end > out->first) & ((*out->first != '0') | (out->end - out->first == 1));
}

/* With may_be_large, also those that a double would round. */
static inline bool plain_integer(struct cell cell, const char *limit, bool may_be_negative,
                                 bool may_be_large, int64_t *out) {
    struct plain_whole whole;
    if (!take_plain_whole(cell, limit, may_be_negative, &whole) || whole.end != cell.end ||
        whole.end - whole.first > SAFE_DIGITS || whole.digits >> (may_be_large ? 63 : DBL_MANT_DIG))
        return false;
    *out = (int64_t)whole.digits * (1 - 2 * whole.negative);
    return true;
}

static inline bool plain_real(struct cell cell, const char *limit, char decimal,
                              bool may_be_negative, double *out) {
    static const double signs[] = {1, -1}; /* a branch on the sign is often mispredicted */
    struct plain_whole whole;
    if (!take_plain_whole(cell, limit, may_be_negative, &whole)) return false;
    int decimals = 0;
    if (whole.end != cell.end) {
        if (*whole.end != decimal || take_plain_digits(whole.end + 1, &whole.digits) != cell.end)
            return false;
        decimals = (int)(cell.end - whole.end) - 1;
    }
    /* The 0 before the mark adds no digit. */
    if (whole.end - whole.first + decimals > SAFE_DIGITS + (*whole.first == '0')) return false;
    if (whole.digits >= MOST_PRINTED_DIGITS ||
        (decimals <= FEW_DECIMALS && whole.digits >> DBL_MANT_DIG) ||
        !scale_exactly(whole.digits, -decimals, out))
        return false;
    *out *= signs[whole.negative];
    return true;
}
