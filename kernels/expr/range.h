/* Comparisons with a number, as ranges in the order of a type's values. */
#pragma once

#include <uniqd/types.h>

#include "kernels/backend/slice.h"

/* An element's rank in its type's order, wide enough to step past either end. For an integer it is
 * the value; for a float the magnitude's bits, complemented if it is negative. */
__extension__ typedef __int128 key;

struct keys {
    key low, high; /* both included; none when high < low */
};

/* Every key that is a number, which NaT is not. */
struct keys numbers_of(uniqd_type type);

/* Rounds the value, which is no NaN, to a float type unless it would overflow. Even when no key
 * equals it, those below low are less and those above high are greater. */
struct keys keys_equal_to(uniqd_type type, long double value);

uint64_t bits_of_key(uniqd_type type, key place);

/* A wrapped interval of keys (modulo the type's width), so that its complement is one too. */
struct interval {
    key start, count;
};

/* With nans_equal, a value that is NaN equals every NaN. */
struct interval interval_passing(uniqd_type type, uniqd_comparison comparison, long double value,
                                 bool nans_equal);
struct interval interval_complement(uniqd_type type, struct interval interval);
/* False if they overlap in two places. */
bool interval_intersect(uniqd_type type, struct interval a, struct interval b,
                        struct interval *out);

struct predicate interval_predicate(uniqd_type type, struct interval interval);

long double exact_value(uniqd_scalar scalar);
