/* Runs a slice on the calling thread, with no lock and no allocation. */
#pragma once

#include "kernels/cpu/isa.h"

struct summary scan(const struct isa *isa, const struct slice *slice);

/* Up to `length` elements from `start`, as a slice with the same test, sink and output. */
struct slice slice_part(const struct slice *slice, uint64_t start, uint64_t length);

/* Its array a. */
struct reader slice_input(const struct slice *slice);

/* Ends a gather: stores how long the last run is so far, if counts are wanted. */
void count_open_run(const struct slice *slice, const struct summary *summary);
