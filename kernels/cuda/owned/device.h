/* A GPU that the process owns: the state that the back end's modules share, and CUDA error
 * handling. */
#pragma once

#include "kernels/cuda/launches.h"
#include "kernels/cuda/precompiled/persistent.h"

enum { STREAM_SLOTS = 8, MEMORY_STREAMS = 16, CACHED_BLOCKS = 16 };

/* A CUDA stream, and the buffers of the one slice or pass that is in flight on it. */
struct stream_slot {
    struct launch_target target;
    cudaEvent_t finished;
    enum sink sink;
    struct query_batch *batch;

    struct control_block *control, *followers;
    uint32_t sequence;
    bool has_persistent; /* a persistent kernel was launched, and has not been seen to exit */
    bool is_posted;      /* the slice in flight went to that kernel */
};

/* The last few small blocks freed, since the driver makes an allocation wait for others' frees. */
struct block_cache {
    pthread_mutex_t lock;
    unsigned oldest;
    struct cached_block {
        void *memory;
        uint64_t bytes;
    } blocks[CACHED_BLOCKS];
};

struct cuda_device {
    struct backend backend;
    int ordinal;
    struct cuda_context context;
    cudaMemPool_t pool;
    void *probe; /* a byte to write, to see whether the context works */
    struct block_cache cache;
    cudaStream_t memory_streams[MEMORY_STREAMS];
    atomic_uint memory_calls;
    cudaStream_t timing_stream;     /* see lateness.c */
    uniqd_error no_compiler_reason; /* unless it runs_programs */
    struct stream_slot slots[STREAM_SLOTS];
    _Atomic uint64_t last_small_us, busy_until_us; /* see persistent.c */
    atomic_bool broken;
};

static inline struct cuda_device *device_of(struct backend *base) { return (void *)base; }

/* Converts a CUDA result to a status, and marks the device broken if its context is lost. */
uniqd_status cuda_check(struct cuda_device *device, cudaError_t result, const char *action,
                        uniqd_error *err);

/* Returns from a function that has `device` and `err` unless the CUDA call succeeds. */
#define TRY_CUDA(call, action) TRY(cuda_check(device, call, action, err))

/* Makes the device current, before a thread's CUDA calls. Fails once the device is broken. */
uniqd_status cuda_select(struct cuda_device *device, uniqd_error *err);
