/* Reductions with a precompiled predicate. */
#pragma once

#include "kernels/cuda/precompiled/launch.h"

/* A plain reduction has the number of its enum source, and a segmented one adds it to its own. */
enum reduction {
    REDUCE_SEGMENTS = SOURCE_NEIGHBOURS + 1,
    REDUCE_ROWS = REDUCE_SEGMENTS + SOURCE_PAIR + 1,
    REDUCE_BATCH,
    REDUCTIONS
};

/* It takes a struct kernel_params and, for REDUCE_BATCH, a struct query_batch. */
EXTERN_C const void *reduce_kernel(enum reduction reduction, unsigned width);
