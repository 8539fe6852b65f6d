/* The inner loops that are compiled once for each instruction set. */
#pragma once

#include <stddef.h>

#include "kernels/pass.h"
#include "kernels/slice.h"

/* Tests and sinks meet in masks: element i has bit i % 64 of word i / 64. */
enum { WORD_BITS = 64 };

enum {
    MAX_WIDTH = 8,
    LINE_BYTES = 64,
    /* What is marked at a time: so little that a sink is done before the prefetches run dry. */
    BLOCK_BYTES = 4096,
};

struct isa {
    const char *name;

    /* Tests words * 64 elements, and gives the number of bits set. Unless the source is
     * SOURCE_ELEMENT, a[i] is compared with b[i]. */
    size_t (*mark)(const struct test *test, const char *a, const char *b, size_t words,
                   uint64_t *mask);

    /* Writes the first `count` elements whose bits are set, and no other byte. The mask has at
     * least that many, and none past the length. `to` is apart from `from`, or not after it. */
    void (*compress)(char *to, size_t count, const char *from, size_t length, unsigned width,
                     const uint64_t *mask);

    /* memcpy() for a destination that is too large to be worth caching. */
    void (*stream)(char *to, const char *from, size_t bytes);

    /* Items [start, end) of a pass, merged into the outcome. Ranks are only counted, not added up.
     */
    void (*pass)(const struct pass *pass, uint64_t start, uint64_t end, struct outcome *outcome);
};

extern const struct isa isa_portable, isa_avx2, isa_avx512;
