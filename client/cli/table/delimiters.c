#include "client/cli/table/delimiters.h"

#include "client/cli/table/vector.h"

#ifdef __x86_64__
VECTORIZED static inline uint64_t bits_of(const char *block, char byte) {
    const __m256i wanted = _mm256_set1_epi8(byte);
    const __m256i low = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)block), wanted);
    const __m256i high = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)block + 1), wanted);
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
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

VECTORIZED static void find_in_blocks(const char *text, size_t bytes, char separator,
                                      bool ignores_quotes, struct delimiters *out) {
    enum { GROUP = 4, PREFETCH_BYTES = 2048 };
    struct carry carry = {.delimiter = 1};
    unsigned count = 0, line_feeds = 0;
    uint64_t any_returns = 0;
    for (size_t at = 0; at + BLOCK_BYTES <= bytes; at += BLOCK_BYTES) {
        const char *block = text + at;
        __builtin_prefetch(block + PREFETCH_BYTES);
        const uint64_t feeds = bits_of(block, '\n'), quotes = bits_of(block, '"');
        uint64_t delimiters = feeds | bits_of(block, separator), returns = bits_of(block, '\r');
        if ((quotes || out->has_quotes) && !ignores_quotes) {
            if (!apply_quotes(quotes, &carry, &delimiters, &returns, out)) break;
            out->has_quoted_feeds |= (feeds & ~delimiters) != 0;
        }
        if ((returns << 1 | carry.carriage_return) & ~feeds) break;
        any_returns |= returns;
        carry.carriage_return = returns >> 63;
        carry.delimiter = delimiters >> 63;
        line_feeds += (unsigned)_mm_popcnt_u64(feeds & delimiters);
        int16_t *to = out->places + 1 + count;
        count += (unsigned)_mm_popcnt_u64(delimiters);
        /* Writing some too many costs less than a branch for each. */
        do {
#pragma GCC unroll 4
            for (int i = 0; i < GROUP; i++, delimiters = _blsr_u64(delimiters))
                *to++ = (int16_t)(at + _tzcnt_u64(delimiters));
        } while (delimiters);
    }
    out->count = count;
    out->line_feeds = line_feeds;
    out->has_returns = any_returns;
}
#endif

void delimiters_find(const char *text, size_t bytes, char separator, bool ignores_quotes,
                     struct delimiters *out) {
    out->count = out->line_feeds = 0;
    out->places[0] = -1;
    out->has_quotes = out->has_escapes = out->has_quoted_feeds = out->has_returns = false;
#ifdef __x86_64__
    if (has_vectors()) find_in_blocks(text, bytes, separator, ignores_quotes, out);
#endif
}
