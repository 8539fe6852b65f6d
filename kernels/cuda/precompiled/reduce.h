/* Reductions with a precompiled predicate. */
#pragma once

#include "kernels/cuda/precompiled/launch.h"

/* A plain reduction has the number of its enum source. */
enum reduction { REDUCE_BATCH = SOURCE_NEIGHBOURS + 1, REDUCE_ROWS, REDUCE_ERRORS, REDUCTIONS };

/* It takes a struct kernel_params and, for REDUCE_BATCH, a struct query_batch. */
EXTERN_C const void *reduce_kernel(enum reduction reduction, unsigned width);
