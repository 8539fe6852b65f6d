#include "client/cli/table/delimiters.h"

#include "client/cli/table/vector.h"

#ifdef __x86_64__
VECTORIZED static inline uint64_t bits_of(const char *block, char byte) {
    const __m256i wanted = _mm256_set1_epi8(byte);
    const __m256i low = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)block), wanted);
    const __m256i high = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)block + 1), wanted);
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

/* Writing some too many costs less than a branch for each. */
VECTORIZED static inline void list_places(uint64_t bits, size_t at, int16_t *to) {
    enum { GROUP = 4 };
    do {
#pragma GCC unroll 4
        for (int i = 0; i < GROUP; i++, bits = _blsr_u64(bits))
            *to++ = (int16_t)(at + _tzcnt_u64(bits));
    } while (bits);
}

WIDE_VECTORIZED static inline uint64_t wide_bits_of(const char *block, char byte) {
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(block), _mm512_set1_epi8(byte));
}

WIDE_VECTORIZED static inline void wide_list_places(uint64_t bits, size_t at, int16_t *to) {
    const __m512i ramp = _mm512_setr_epi64(
        0x0706050403020100, 0x0f0e0d0c0b0a0908, 0x1716151413121110, 0x1f1e1d1c1b1a1918,
        0x2726252423222120, 0x2f2e2d2c2b2a2928, 0x3736353433323130, 0x3f3e3d3c3b3a3938);
    const __m512i places = _mm512_mask_compress_epi8(ramp, bits, ramp);
    const __m512i start = _mm512_set1_epi16((int16_t)at);
    const __m256i low = _mm512_castsi512_si256(places), high = _mm512_extracti64x4_epi64(places, 1);
    _mm512_storeu_si512(to, _mm512_add_epi16(start, _mm512_cvtepu8_epi16(low)));
    if (__builtin_popcountll(bits) > BLOCK_BYTES / 2)
        _mm512_storeu_si512(to + BLOCK_BYTES / 2,
                            _mm512_add_epi16(start, _mm512_cvtepu8_epi16(high)));
}

/* What the last byte of the block before was, as bit 0; `quoted` as every bit. */
struct carry {
    uint64_t quoted, delimiter, closing, carriage_return;
};

/* Clears the delimiters within quotes. False if the block is not as RFC 4180 has it. */
static inline bool apply_quotes(uint64_t quotes, struct carry *carry, uint64_t *delimiters,
                                uint64_t *returns, struct delimiters *out) {
    uint64_t quoted = quotes;
#pragma GCC unroll 6
    for (unsigned shift = 1; shift < BLOCK_BYTES; shift *= 2) quoted ^= quoted << shift;
    quoted ^= carry->quoted;
    *delimiters &= ~quoted;
    *returns &= ~quoted;
    const uint64_t opening = quotes & quoted, closing = quotes & ~quoted;
    const uint64_t after_closing = closing << 1 | carry->closing;
    const uint64_t after_delimiter = *delimiters << 1 | carry->delimiter;
    carry->quoted = -(quoted >> 63);
    carry->closing = closing >> 63;
    out->has_quotes = true;
    out->has_escapes |= (opening & after_closing) != 0;
    return !(opening & ~(after_delimiter | after_closing)) &&
           !(after_closing & ~(*delimiters | *returns | opening));
}

static inline __attribute__((always_inline)) void
find_in_blocks(const char *text, size_t bytes, char separator, bool ignores_quotes,
               struct delimiters *out, uint64_t (*find)(const char *, char),
               void (*list)(uint64_t, size_t, int16_t *)) {
    enum { PREFETCH_BYTES = 2048 };
    struct carry carry = {.delimiter = 1};
    unsigned count = 0, line_feeds = 0;
    uint64_t any_returns = 0;
    for (size_t at = 0; at + BLOCK_BYTES <= bytes; at += BLOCK_BYTES) {
        const char *block = text + at;
        __builtin_prefetch(block + PREFETCH_BYTES);
        const uint64_t feeds = find(block, '\n'), quotes = find(block, '"');
        uint64_t delimiters = feeds | find(block, separator), returns = find(block, '\r');
        if ((quotes || out->has_quotes) && !ignores_quotes) {
            if (!apply_quotes(quotes, &carry, &delimiters, &returns, out)) break;
            out->has_quoted_feeds |= (feeds & ~delimiters) != 0;
        }
        if ((returns << 1 | carry.carriage_return) & ~feeds) break;
        any_returns |= returns;
        carry.carriage_return = returns >> 63;
        carry.delimiter = delimiters >> 63;
        line_feeds += (unsigned)__builtin_popcountll(feeds & delimiters);
        list(delimiters, at, out->places + 1 + count);
        count += (unsigned)__builtin_popcountll(delimiters);
    }
    out->count = count;
    out->line_feeds = line_feeds;
    out->has_returns = any_returns;
}

VECTORIZED static void find_by_avx2(const char *text, size_t bytes, char separator,
                                    bool ignores_quotes, struct delimiters *out) {
    find_in_blocks(text, bytes, separator, ignores_quotes, out, bits_of, list_places);
}

WIDE_VECTORIZED static void find_by_avx512(const char *text, size_t bytes, char separator,
                                           bool ignores_quotes, struct delimiters *out) {
    find_in_blocks(text, bytes, separator, ignores_quotes, out, wide_bits_of, wide_list_places);
}
#endif

void delimiters_find(const char *text, size_t bytes, char separator, bool ignores_quotes,
                     struct delimiters *out) {
    out->count = out->line_feeds = 0;
    out->places[0] = -1;
    out->has_quotes = out->has_escapes = out->has_quoted_feeds = out->has_returns = false;
#ifdef __x86_64__
    if (has_wide_vectors()) find_by_avx512(text, bytes, separator, ignores_quotes, out);
    else if (has_vectors()) find_by_avx2(text, bytes, separator, ignores_quotes, out);
#endif
}
