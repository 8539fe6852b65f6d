/* What both CUDA back ends keep for a context: the device's limits, and the loaded kernels. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "kernels/backend/backend.h"
#include "kernels/cuda/precompiled/reduce.h"
#include "kernels/cuda/primitives/params.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

enum { WIDTH_KINDS = 4 };

struct cuda_context {
    unsigned architecture; /* such as 90 */
    unsigned multiprocessors;
    unsigned shared_bytes; /* the opt-in maximum for a block */

    /* A precompiled kernel is loaded at its first use. Threads that race load it twice. */
    atomic_uint resident_blocks[REDUCTIONS][WIDTH_KINDS]; /* 0 until then */
    atomic_uint resident_error_blocks[TYPE_LIMIT][WIDTH_KINDS];
    atomic_ushort compact_threads[SOURCE_NEIGHBOURS + 1][WIDTH_KINDS][ALL_AUX + 1];

    pthread_mutex_t kernels_lock; /* never held while compiling, loading or unloading */
    TAILQ_HEAD(kernel_entries, kernel_entry) kernels; /* of programs; most recently used first */
    unsigned kernel_count;
};

/* Returns from a function that gives a cudaError_t unless the call succeeds. */
#define TRY_RUNTIME(call)                                                                          \
    do {                                                                                           \
        const cudaError_t tried = (call);                                                          \
        if (tried != cudaSuccess) return tried;                                                    \
    } while (0)

/* The context is safe to close even if this fails. */
cudaError_t context_open(struct cuda_context *context, int ordinal);

/* The dynamic shared memory of a compaction's block. */
size_t stage_bytes(unsigned threads);
/* The largest such block that fits beside so much static shared memory. */
unsigned threads_that_fit(const struct cuda_context *context, size_t static_bytes);

/* What to allocate for a struct grid_state. */
size_t grid_state_bytes(const struct cuda_context *context);

/* For a result that is not cudaSuccess, from the GPU of that number. */
uniqd_status cuda_failure(cudaError_t result, unsigned gpu, const char *action, uniqd_error *err);
uniqd_status cuda_no_answer(unsigned gpu, uniqd_error *err);
