/* The driver calls that the tests make, as cuda.h declares them. */
#pragma once

#include <stddef.h>

/* our name, the symbol, its parameters */
#define TEST_CUDA_CALLS(X)                                                                         \
    X(init, cuInit, unsigned)                                                                      \
    X(retain, cuDevicePrimaryCtxRetain, void **, int)                                              \
    X(push, cuCtxPushCurrent_v2, void *)                                                           \
    X(current, cuCtxGetCurrent, void **)                                                           \
    X(alloc, cuMemAlloc_v2, void **, size_t)                                                       \
    X(alloc_pooled, cuMemAllocAsync, void **, size_t, void *)                                      \
    X(alloc_managed, cuMemAllocManaged, void **, size_t, unsigned)                                 \
    X(release, cuMemFree_v2, void *)                                                               \
    X(memory_info, cuMemGetInfo_v2, size_t *, size_t *)                                            \
    X(copy, cuMemcpyAsync, void *, const void *, size_t, void *)                                   \
    X(fill, cuMemsetD32Async, void *, unsigned, size_t, void *)                                    \
    X(open_stream, cuStreamCreate, void **, unsigned)                                              \
    X(call_back, cuLaunchHostFunc, void *, void (*)(void *), void *)                               \
    X(await, cuStreamSynchronize, void *)
