/* Runs a slice on the calling thread, with no lock and no allocation. */
#pragma once

#include "kernels/cpu/isa.h"

/* With row counts, it leaves out a row that began before the slice: `last` is how many flags that
 * has here. */
struct summary serial_slice(const struct isa *isa, const struct slice *slice);

/* Up to `length` elements from `start`, as a slice with the same predicate, sink and output. */
struct slice slice_part(const struct slice *slice, uint64_t start, uint64_t length);

/* Its array a. */
struct reader slice_input(const struct slice *slice);

/* Stores what only the end of a compaction shows: the last run's length, and the last offset. */
void finish_compaction(const struct slice *slice, const struct summary *summary);
