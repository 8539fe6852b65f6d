/* The sets of trials that a back end goes through. */
#pragma once

#include "tests/differential/target.h"

/* Every operation and type, at lengths from 0 to around the largest tile. */
void try_short_arrays(struct target *target, struct rng *rng);

/* Lengths around each power of two between these sizes, where chunks, payloads, stages and slices
 * end. */
void try_long_arrays(struct target *target, struct rng *rng, uint64_t from_bytes,
                     uint64_t to_bytes);

/* unique around the length at which a real GPU's blocks begin to take a second tile. */
void try_full_grid(struct target *target, struct rng *rng);

/* Arrays so long that every block resident on a real GPU takes several tiles. */
void try_many_tiles(struct target *target, struct rng *rng);

/* Inputs on which other libraries have gone wrong, by every way in and in every kind of storage. */
void try_known_faults(struct target *target);

/* unique in place, again and again, while other clients keep the back end busy. */
void try_in_place_under_load(struct target *target);

/* $UNIQD_TEST_ROUNDS scales every stage; 1 still covers each operation and type. */
static inline uint64_t test_rounds(void) { return test_setting("UNIQD_TEST_ROUNDS", 16); }
