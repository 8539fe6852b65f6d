/* The routes that count elements in bins: a histogram, and a hash table for few keys far apart. */
#pragma once

#include "kernels/distinct/state.h"

enum { CACHED_BINS = 1 << 17 }; /* past about so many, counting costs more than reading the input */

bool suits_histogram(const struct step_context *ctx, const struct key_word *word);
phase allocate_bins, count_keys;
/* Starts, or starts again, with a larger table of counters, or else takes another route. */
phase try_table;
/* For keys of one word that are too many to count in bins. */
phase hash_or_sort;
