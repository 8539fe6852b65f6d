/* Sorting only the values that --top lists, as sorting all of a text costs far more than finding
 * its repeats does. */
#pragma once

#include "client/cli/output/invocation.h"

/* Whether the command's distinct should run unsorted, and leave the order to sorting_compare(). */
bool sorting_is_deferred(const struct invocation *call);

/* The order of two elements in distinct, as memcmp() gives it. */
int sorting_compare(const struct array *array, uint64_t a, uint64_t b);
