/* How the host hands small slices to a kernel that is already running, and so spares a launch. */
#pragma once

#include "kernels/cuda/launch.h"

enum {
    LINGER_THREADS = 512,
    LINGER_IDLE_US = 50,
    LINGER_LONGEST_US = 1000, /* other processes get the GPU only between kernels' turns */
};

/* A slice with a precompiled test, short enough to come in one read over PCIe. */
struct order {
    struct range range; /* or, in low, the difference's infinity */
    const void *a;
    void *other; /* b or out */
    uint32_t length, capacity;
    uint8_t source, width, negate, kind, nans_equal, sink, has_previous;
};

enum { ORDER_WORDS = sizeof(struct order) / sizeof(uint32_t) };

/* In host memory. */
struct doorbell {
    /* Each has 32 bits of an order, under the order's number. Only a word is sure to be read whole.
     */
    volatile uint64_t words[ORDER_WORDS];
    volatile uint64_t dismissed;
    uint64_t rest_of_line[16 - ORDER_WORDS - 1];
    volatile uint64_t departure; /* 0, or 1 << 32 | the first order that the kernel did not take */
};

#ifdef __cplusplus
extern "C"
#endif
    /* It takes the doorbell, the answer's address, and the number of the order that is waiting. */
    const void *
    linger_kernel(void);
