/* The persistent kernel, which takes small slices through mapped host memory and saves a launch. */
#pragma once

#include "kernels/cuda/precompiled/launch.h"
#include "kernels/cuda/primitives/params.h"

enum {
    PERSISTENT_THREADS = 512,
    /* One SM reads only some 70 GB/s, so the leader, block 0, splits longer reductions. */
    PERSISTENT_BLOCKS = 4,
    PERSISTENT_CHUNK_BYTES = 64 * 1024,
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

/* The leader's is in mapped host memory. Each follower's is in device memory, with the leader in
 * the host's part, and is zero between kernels. */
struct control_block {
    /* Each is the sequence number << 32 | 32 bits of the command. Only single words are read
     * atomically, so the kernel waits until all have the number; no fence is needed. */
    volatile uint64_t words[COMMAND_WORDS];
    volatile uint64_t stop; /* set by the host, and polled by wait_for_command() */
    uint64_t padding[16 - COMMAND_WORDS - 1];
    volatile uint64_t exit_flag; /* set on exit: 1 << 32 | the first sequence number not run */
    volatile uint64_t partial;   /* a follower's: the sequence number << 32 | its result */
    uint64_t more_padding[14];
};

enum { FOLLOWER_BYTES = (PERSISTENT_BLOCKS - 1) * sizeof(struct control_block) };

/* Its arguments: the leader's control block, the followers', the result's address, and the waiting
 * command's sequence number. */
EXTERN_C const void *persistent_kernel(void);
