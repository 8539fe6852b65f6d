/* Between a flag for each part of a record and a flag for each record. It is compiled for each
 * instruction set. */
#pragma once

#include "kernels/backend/host_device.h"
#include "kernels/cpu/loops.h"

enum { FEW_PARTS = 8 }; /* so that a word holds those of a byte of records */

INLINE uint64_t window_at(const uint64_t *bits, size_t bit) {
    uint64_t window;
    memcpy(&window, (const char *)bits + bit / 8, sizeof window);
    return window >> bit % 8;
}

INLINE uint64_t repeated(uint64_t pattern, unsigned period, unsigned times) {
    uint64_t all = 0;
    for (unsigned i = 0; i < times; i++) all |= pattern << i * period;
    return all;
}

/* The records that go at a time, and the lowest bit of each one's parts. */
struct spacing {
    unsigned parts, records;
    uint64_t ones, twos, fours; /* those bits, and as they close up in twos and fours */
};

/* Only the AVX-512 file has BMI2, whose instructions take hundreds of cycles before Zen 3. */
#ifdef __BMI2__
INLINE struct spacing spacing_of(unsigned parts) {
    const unsigned records = parts <= FEW_PARTS / 2 ? 16 : 8;
    return (struct spacing){parts, records, .ones = repeated(1, parts, records)};
}

INLINE uint64_t close_up(uint64_t bits, struct spacing by) { return _pext_u64(bits, by.ones); }

/* From a flag for each record of few parts to one for each part. It may write a word past those. */
INLINE void unfold(const uint64_t *mask, unsigned parts, size_t records, uint64_t *bits) {
    const struct spacing by = spacing_of(parts);
    for (size_t byte = 0; 8 * byte < records; byte += by.records / 8) {
        const uint64_t ones = _pdep_u64(mask[byte / 8] >> byte % 8 * 8, by.ones);
        AT(uint64_t, (char *)bits + byte * parts) = (ones << parts) - ones;
    }
}
#else
INLINE struct spacing spacing_of(unsigned parts) {
    return (struct spacing){parts, 8, repeated(1, parts, 8), repeated(0x3, 2 * parts, 4),
                            repeated(0xf, 4 * parts, 2)};
}

INLINE uint64_t close_up(uint64_t bits, struct spacing by) {
    const unsigned gap = by.parts - 1;
    bits &= by.ones;
    bits = (bits | bits >> gap) & by.twos;
    bits = (bits | bits >> 2 * gap) & by.fours;
    return (uint8_t)(bits | bits >> 4 * gap);
}
#endif

/* A carry takes any of a record's bits to its top one. */
INLINE void fold_few(const uint64_t *bits, unsigned parts, size_t records, char *mask) {
    const struct spacing by = spacing_of(parts);
    const uint64_t below_top = (by.ones << (parts - 1)) - by.ones;
    for (size_t byte = 0; 8 * byte < records; byte += by.records / 8) {
        const uint64_t window = window_at(bits, 8 * byte * parts);
        const uint64_t any =
            close_up((((window & below_top) + below_top) | window) >> (parts - 1), by);
        if (by.records == 8) mask[byte] = (char)any;
        else AT(uint16_t, mask + byte) = (uint16_t)any;
    }
}

static void fold(const uint64_t *bits, unsigned parts, size_t records, uint64_t *mask) {
    memset(mask, 0, divide_up(records, WORD_BITS) * sizeof *mask);
    if (parts <= FEW_PARTS) fold_few(bits, parts, records, (char *)mask);
    else
        for (size_t i = 0; i < records; i++)
            mask[i / 64] |= (uint64_t)(window_at(bits, i * parts) << (64 - parts) != 0) << i % 64;
}
