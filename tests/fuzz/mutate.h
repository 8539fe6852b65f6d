/* Random mutations, for driving a fuzz target without libFuzzer. */
#pragma once

#include "proto/util/base.h"
#include "tests/support/random.h"

/* Replaces a few bytes with a token, or with nothing. */
static inline size_t mutate(char *text, size_t length, const char *token, struct rng *rng) {
    if (rng_one_in(rng, 3)) token = "";
    const size_t start = rng_below(rng, length + 1), added = strlen(token);
    const size_t end = rng_between(rng, start, MIN(start + 3, length));
    memmove(text + start + added, text + end, length - end);
    for (size_t i = 0; i < added; i++) text[start + i] = token[i];
    return length - (end - start) + added;
}
