#include "kernels/cpu/fold.h"

#include "proto/base.h"

static uint64_t window_at(const uint64_t *bits, size_t bit) {
    uint64_t window;
    memcpy(&window, (const char *)bits + bit / 8, sizeof window);
    return window >> bit % 8;
}

static uint64_t repeated(uint64_t pattern, unsigned period, unsigned times) {
    uint64_t all = 0;
    for (unsigned i = 0; i < times; i++) all |= pattern << i * period;
    return all;
}

/* Eight groups at a time: a carry into each one's top bit, then those close up in three halvings.
 */
static void fold_short(const uint64_t *bits, unsigned parts, size_t groups, uint8_t *mask) {
    const unsigned gap = parts - 1;
    const uint64_t ones = repeated(1, parts, 8), below_top = (ones << gap) - ones;
    const uint64_t twos = repeated(0x3, 2 * parts, 4), fours = repeated(0xf, 4 * parts, 2);
    for (size_t byte = 0; 8 * byte < groups; byte++) {
        const uint64_t window = window_at(bits, 8 * byte * parts);
        uint64_t any = (((window & below_top) + below_top) | window) >> gap & ones;
        any = (any | any >> gap) & twos;
        any = (any | any >> 2 * gap) & fours;
        mask[byte] = (uint8_t)(any | any >> 4 * gap);
    }
}

void fold_marks(const uint64_t *bits, unsigned parts, size_t groups, uint64_t *mask) {
    memset(mask, 0, divide_up(groups, 64) * sizeof *mask);
    if (parts <= 8) fold_short(bits, parts, groups, (uint8_t *)mask);
    else
        for (size_t i = 0; i < groups; i++)
            mask[i / 64] |= (uint64_t)(window_at(bits, i * parts) << (64 - parts) != 0) << i % 64;
}
