/* An answer's listing, or its parts, as aligned tables for a person. */
#pragma once

#include "client/cli/output/answer.h"

/* The listing, and how much it leaves out. */
void tables_print_listing(const struct answer *answer);

/* A line for each part that is not JSON-only, up to `most` lines. */
void tables_print_parts(const struct parts *parts, uint64_t most, bool with_bars);

/* What each user holds, and their limits. */
void tables_print_usage(const uniqd_report *report);
