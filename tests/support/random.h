/* Random numbers that are the same on every run, unless $UNIQD_TEST_SEED says otherwise. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proto/util/base.h"

struct rng {
    uint64_t state;
};

/* Each stream of the seed is unrelated to the others; a loop test passes its index. */
struct rng rng_for(uint64_t stream);

/* SplitMix64. */
static inline uint64_t rng_next(struct rng *rng) {
    uint64_t bits = rng->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* From 0 to bound - 1; 0 if the bound is. */
static inline uint64_t rng_below(struct rng *rng, uint64_t bound) {
    return (uint64_t)(__extension__(unsigned __int128) rng_next(rng) * bound >> 64);
}

/* Both ends included. */
static inline uint64_t rng_between(struct rng *rng, uint64_t low, uint64_t high) {
    return low + rng_below(rng, high - low + 1);
}

static inline bool rng_one_in(struct rng *rng, uint64_t n) { return rng_below(rng, n) == 0; }

#define RNG_PICK(rng, array) ((array)[rng_below(rng, COUNT_OF(array))])

void rng_fill(struct rng *rng, void *to, size_t bytes);
