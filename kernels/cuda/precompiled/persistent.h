/* The persistent kernel, which takes small slices through mapped host memory and saves a launch. */
#pragma once

#include "kernels/cuda/precompiled/launch.h"
#include "kernels/cuda/primitives/params.h"

enum {
    PERSISTENT_THREADS = 512,
    PERSISTENT_IDLE_US = 50,
    PERSISTENT_MAX_US = 1000, /* other processes get the GPU only between kernels */
};

/* A slice with a precompiled predicate, packed to fit one PCIe read. */
struct persistent_command {
    struct range range; /* or, in low, the difference's nan_above */
    const void *a;
    void *other; /* b or out */
    uint32_t length, capacity;
    uint8_t source, width, negate, kind, nans_equal, sink, has_previous;
};

enum { COMMAND_WORDS = sizeof(struct persistent_command) / sizeof(uint32_t) };

/* In mapped host memory, which both sides poll. */
struct control_block {
    /* Each is the sequence number << 32 | 32 bits of the command. Only single words are read
     * atomically, so the kernel waits until all have the number; no fence is needed. */
    volatile uint64_t words[COMMAND_WORDS];
    volatile uint64_t stop; /* set by the host, and polled by wait_for_command() */
    uint64_t padding[16 - COMMAND_WORDS - 1];
    volatile uint64_t exit_flag; /* set on exit: 1 << 32 | the first sequence number not run */
};

/* Its arguments: the control block, the result's address, the waiting command's sequence number. */
EXTERN_C const void *persistent_kernel(void);
