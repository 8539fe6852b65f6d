/* Shares a segmented slice among a pool's threads. */
#pragma once

#include "kernels/backend/segments.h"
#include "kernels/cpu/partition.h"

void parallel_segments(const struct engine *engine, const struct slice *slice,
                       const struct segment_table *table);
