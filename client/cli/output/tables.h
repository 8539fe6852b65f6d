/* An answer's listing, or its parts, as aligned tables for a person. */
#pragma once

#include "client/cli/output/answer.h"

/* The listing, and how much it leaves out. */
void tables_print_listing(const struct answer *answer);

struct printed_column {
    const char *key;
    unsigned spare; /* as in struct grid */
    bool is_bar;
};

/* A line for each part that is not JSON-only, up to parts->most. The columns end with an empty one;
 * NULL stands for every property. The one that the table is sorted by, if any, is always shown. */
void tables_print_parts(const struct parts *parts, const struct printed_column *columns,
                        const char *sorted_by);

/* What each user holds, and their limits. */
void tables_print_usage(const uniqd_report *report);
