/* Stream compaction with a precompiled predicate. */
#pragma once

#include "kernels/cuda/precompiled/launch.h"

/* A kernel for cudaLaunchKernel(), which takes a struct kernel_params. */
EXTERN_C const void *compact_kernel(enum source source, unsigned width, unsigned aux);
