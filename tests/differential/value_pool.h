/* The value pool: a case's few different elements, sorted into lists, so that filling an array is
 * only picking. */
#pragma once

#include "tests/differential/oracle.h"
#include "tests/support/random.h"

enum { VALUE_POOL_SIZE = 48 };

/* Some of a pool's entries. */
struct choice {
    unsigned count;
    uint8_t entries[VALUE_POOL_SIZE];
};

/* Each entry is an element of input, and one of other that is as like it as its type allows. */
struct value_pool {
    const char *name;
    char a[VALUE_POOL_SIZE][UNIQD_MAX_RECORD_BYTES], b[VALUE_POOL_SIZE][UNIQD_MAX_RECORD_BYTES];
    struct choice all;

    /* For each a, the entries whose b is the same and those whose b is not. */
    struct choice same[VALUE_POOL_SIZE], different[VALUE_POOL_SIZE];
    struct choice matched; /* the entries for which some b is the same */
};

/* Fills in the entries. */
void value_pool_fill(struct value_pool *pool, struct rng *rng, const struct oracle *oracle);

/* Fills in the lists. Gives false if the entries cannot make both runs and breaks between them. */
bool value_pool_classify(struct value_pool *pool, const struct oracle *oracle);

static inline void choice_add(struct choice *choice, unsigned entry) {
    choice->entries[choice->count++] = (uint8_t)entry;
}

/* Gives the fallback if there is nothing to choose from. */
static inline unsigned choose(struct rng *rng, const struct choice *choice, unsigned fallback) {
    return choice->count ? choice->entries[rng_below(rng, choice->count)] : fallback;
}
