/* A trial's few different elements, sorted into lists, so that filling an array is only picking. */
#pragma once

#include <uniqd/types.h>

#include "tests/support/random.h"

enum { PALETTE_SIZE = 48 };

/* Some of a palette's entries. */
struct choice {
    unsigned count;
    uint8_t entries[PALETTE_SIZE];
};

struct palette {
    const char *name;
    uint64_t bits[PALETTE_SIZE];
    struct choice all;
    struct choice reflexive; /* those that are the same as themselves; never empty */
    struct choice same[PALETTE_SIZE];
    struct choice different[PALETTE_SIZE]; /* never empty */
};

void palette_init(struct palette *palette, struct rng *rng, uniqd_type type,
                  uniqd_equality equality);

static inline void choice_add(struct choice *choice, unsigned entry) {
    choice->entries[choice->count++] = (uint8_t)entry;
}

/* Gives the fallback if there is nothing to choose from. */
static inline unsigned choose(struct rng *rng, const struct choice *choice, unsigned fallback) {
    return choice->count ? choice->entries[rng_below(rng, choice->count)] : fallback;
}
