/* The fast path for numbers of plain digits, which reads all of a cell at once. Each function
 * leaves to value_parse() a cell that is anything else, or whose traits could change its column's
 * type. */
#pragma once

#include "client/cli/table/number.h"
#include "client/cli/table/vector.h"

enum { PLAIN_BYTES = 32, MOST_PLAIN_DIGITS = 24 };

/* Its value is digits * 10^-decimals. */
struct plain_number {
    uint64_t digits;
    int decimals;
    bool negative, has_exponent;
};

#ifdef __x86_64__
VECTORIZED static inline __m256i load_before(const char *end) {
    return _mm256_loadu_si256((const __m256i *)(end - PLAIN_BYTES));
}

VECTORIZED static inline __m256i mask_of_last(size_t bytes) {
    static const int64_t edge[] = {0, 0, 0, 0, -1, -1, -1, -1};
    return load_before((const char *)edge + PLAIN_BYTES + bytes);
}

/* Sums neighbours into 2, 4 and 8 digits. False unless they are digits, of a number below 10^19. */
VECTORIZED static inline bool sum_digits(__m256i digits, uint64_t *out) {
    const int others = _mm256_movemask_epi8(_mm256_adds_epu8(digits, _mm256_set1_epi8(0x80 - 10)));
    __m256i sums = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    sums = _mm256_madd_epi16(sums, _mm256_set1_epi32(1 << 16 | 100));
    __m128i eights =
        _mm_packus_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
    eights = _mm_madd_epi16(eights, _mm_set1_epi32(1 << 16 | 10000));
    const uint64_t high = (uint32_t)_mm_extract_epi32(eights, 1);
    const uint64_t low = (uint64_t)_mm_extract_epi64(eights, 1);
    *out = high * 10000000000000000 + (low & UINT32_MAX) * 100000000 + (low >> 32);
    return !others && high < 1000;
}

/* Takes e-05 off the end of a longer cell, which is how printf() writes most exponents. */
static inline bool take_plain_exponent(struct cell *cell, int *out) {
    const char *at = cell->end - 4;
    if ((at[0] | ' ') != 'e' || at <= cell->start || (at[1] != '+' && at[1] != '-') ||
        !is_digit(at[2]) || !is_digit(at[3]))
        return false;
    *out = ((at[2] - '0') * 10 + at[3] - '0') * (at[1] == '-' ? -1 : 1);
    cell->end = at;
    return true;
}

/* The text can be read back to the limit. The decimal mark is 0 for an integer. */
VECTORIZED static inline bool plain_parse(struct cell cell, const char *limit, char decimal,
                                          bool may_be_negative, struct plain_number *out) {
    if (cell.start - limit < PLAIN_BYTES) return false;
    int exponent = 0;
    out->has_exponent = decimal && take_plain_exponent(&cell, &exponent);
    if (cell_bytes(cell) - 1 >= MOST_PLAIN_DIGITS) return false;
    out->negative = may_be_negative & (*cell.start == '-');
    const unsigned bytes = (unsigned)cell_bytes(cell) - out->negative;
    unsigned count = bytes, decimals = 0;
    __m256i text = load_before(cell.end);
    if (decimal) {
        const unsigned after_mark = _lzcnt_u32(
            (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(text, _mm256_set1_epi8(decimal))));
        if (!after_mark) return false;
        /* What stands before the mark moves into its place. */
        text = _mm256_blendv_epi8(load_before(cell.end - 1), text, mask_of_last(after_mark));
        count -= after_mark < bytes;
        decimals = after_mark & -(unsigned)(after_mark < bytes);
    }
    out->decimals = (int)decimals - exponent;
    const unsigned leading = count - decimals;
    if (!leading || leading - 1 > (cell.start[out->negative] == '0' ? 0U : MOST_PLAIN_DIGITS))
        return false;
    text = _mm256_sub_epi8(text, _mm256_set1_epi8('0'));
    return sum_digits(_mm256_and_si256(text, mask_of_last(count)), &out->digits);
}
#else
static inline bool plain_parse(struct cell cell, const char *limit, char decimal,
                               bool may_be_negative, struct plain_number *out) {
    return false;
}
#endif

/* With may_be_large, also those that a double would round. */
static inline bool plain_integer(struct plain_number number, bool may_be_large, int64_t *out) {
    if (number.digits >> (may_be_large ? 63 : DBL_MANT_DIG)) return false;
    *out = (int64_t)number.digits * (1 - 2 * number.negative);
    return true;
}

static inline bool plain_real(struct plain_number number, double *out) {
    static const double signs[] = {1, -1}; /* a branch on the sign is often mispredicted */
    static const uint64_t bounds[] = {UINT64_C(1) << DBL_MANT_DIG, MOST_PRINTED_DIGITS, UINT64_MAX};
    double real;
    if (number.digits >= bounds[number.has_exponent ? 2 : number.decimals > FEW_DECIMALS] ||
        !scale_by_product(number.digits, -number.decimals, &real))
        return false;
    *out = real * signs[number.negative];
    return true;
}

/* Whether it leaves open which the decimal mark is, as 12 does, and 1.234 where others have. */
static inline bool plain_shows_no_mark(struct plain_number number, bool others_are_ambiguous) {
    if (number.has_exponent) return false;
    return !number.decimals || (others_are_ambiguous && number.decimals == GROUP_DIGITS &&
                                number.digits >= 1000 && number.digits < 1000000);
}
