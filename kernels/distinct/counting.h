/* The routes that count elements in bins: a histogram, and a hash table for few keys far apart. */
#pragma once

#include "kernels/distinct/state.h"

enum { CACHED_BINS = 1 << 17 }; /* past about so many, counting costs more than reading the input */

bool suits_histogram(const struct step_context *ctx);
phase allocate_bins, count_keys;
/* Starts, or starts again, with a larger hash table; or sorts, if none is worth trying. */
phase try_table;
