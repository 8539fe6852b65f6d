/* The reductions of a diff with a precompiled predicate. */
#pragma once

#include "kernels/cuda/precompiled/launch.h"

/* For two arrays of one type of real number or, with UNIQD_NO_TYPE, for any elements of that width.
 * It takes a struct kernel_params. */
EXTERN_C const void *errors_kernel(uniqd_type type, unsigned width);
