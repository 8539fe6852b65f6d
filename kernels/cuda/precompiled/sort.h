/* Sorting keys. */
#pragma once

#include "kernels/cuda/precompiled/launch.h"

/* By the bits from low_bit up. */
EXTERN_C cudaError_t launch_sort(const struct launch_context *ctx, struct sort *sort,
                                 unsigned low_bit);
/* Sorts grouped keys into the alternate buffers, or sets *gave_up. The input is unchanged. */
EXTERN_C cudaError_t launch_sort_groups(const struct launch_context *ctx, const struct sort *sort,
                                        uint64_t *gave_up);
