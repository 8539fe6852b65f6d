/* A diff's statistics in long double, whose range holds the square of any f64. */
#pragma once

#include "tests/differential/oracle.h"

/* It starts as zeros. */
struct reference_sums {
    uint64_t pairs, max_ulps;
    bool has_ulps;
    long double gaps, gap_squares, a_squares, b_squares, products;
};

/* Adds each pair of finite numbers in two elements. */
void reference_sums_add(struct reference_sums *sums, const struct oracle *oracle, const void *a,
                        const void *b);
void reference_sums_merge(struct reference_sums *total, const struct reference_sums *part);
void reference_sums_report(const struct reference_sums *sums, uniqd_result *out);

/* Whether they are as close as those of two back ends must be. */
bool statistics_agree(const uniqd_result *a, const uniqd_result *b);
