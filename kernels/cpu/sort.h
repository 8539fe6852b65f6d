/* A stable MSD radix sort.
 *
 * All threads split a large segment together; then each takes small ones, which soon fit in its
 * cache. A segment moves to the other buffer at each split, and ends in the one where it began.
 * Keys that come in short groups need only the second part. */
#pragma once

#include "kernels/cpu/partition.h"

void parallel_sort(const struct engine *engine, struct sort *sort);

/* How many threads its workspace serves. */
unsigned sort_threads(const struct sort *sort);

/* Sorts a stretch of its keys, as one of those threads. */
void serial_sort(const struct sort *sort, uint64_t start, uint64_t end, unsigned thread);
