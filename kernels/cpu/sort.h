/* A stable MSD radix sort.
 *
 * All threads split a large segment together; then each takes small ones, which soon fit in its
 * cache. A segment moves to the other buffer at each split, and ends in the one where it began.
 * Keys that come in short groups need only the second part. */
#pragma once

#include "kernels/cpu/partition.h"

void parallel_sort(const struct engine *engine, struct sort *sort);
