#include "kernels/cuda/owned/empty_kernel.h"

static __global__ void do_nothing() {}

const void *empty_kernel(void) { return reinterpret_cast<const void *>(do_nothing); }
