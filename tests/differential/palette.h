/* A trial's few different elements, sorted into lists, so that filling an array is only picking. */
#pragma once

#include "tests/differential/judge.h"
#include "tests/support/random.h"

enum { PALETTE_SIZE = 48 };

/* Some of a palette's entries. */
struct choice {
    unsigned count;
    uint8_t entries[PALETTE_SIZE];
};

/* Each entry is an element of input, and one of other that is as like it as its type allows. */
struct palette {
    const char *name;
    char a[PALETTE_SIZE][UNIQD_MAX_RECORD_BYTES], b[PALETTE_SIZE][UNIQD_MAX_RECORD_BYTES];
    struct choice all;

    /* For each a, the entries whose b is the same and those whose b is not. */
    struct choice same[PALETTE_SIZE], different[PALETTE_SIZE];
    struct choice matched; /* the entries for which some b is the same */
};

/* Fills in the entries. */
void palette_mix(struct palette *palette, struct rng *rng, const struct judge *judge);

/* Fills in the lists. Gives false if the entries cannot make both runs and breaks between them. */
bool palette_sort(struct palette *palette, const struct judge *judge);

static inline void choice_add(struct choice *choice, unsigned entry) {
    choice->entries[choice->count++] = (uint8_t)entry;
}

/* Gives the fallback if there is nothing to choose from. */
static inline unsigned choose(struct rng *rng, const struct choice *choice, unsigned fallback) {
    return choice->count ? choice->entries[rng_below(rng, choice->count)] : fallback;
}
