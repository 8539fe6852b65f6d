/* Stream compaction on several threads. Each compacts a chunk into scratch that stays in its cache,
 * and writes it out after compacting the next, by when a chained scan should have its offset. */
#pragma once

#include "kernels/cpu/partition.h"

struct summary parallel_compact(struct partition *partition);
