/* An open GPU, as the files of the CUDA back end share it. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdatomic.h>

#include "kernels/backend/backend.h"
#include "kernels/cuda/launch.h"
#include "kernels/cuda/linger.h"
#include "kernels/cuda/pass_launch.h"
#include "kernels/cuda/spares.h"

enum { CARD_LANES = 8, MEMORY_STREAMS = 16, SOURCE_KINDS = 3, WIDTH_KINDS = 4 };

struct card_lane {
    cudaStream_t stream;
    cudaEvent_t finished;
    struct meeting *meeting;
    volatile uint64_t *answer;
    struct outcome *outcomes;         /* in host memory: one for each block of a pass */
    struct error_stats *block_errors; /* the same, for a slice that weighs */
    void *workspace;                  /* for CUB */
    enum sink sink;                   /* of the slice in flight */
    struct query_batch *company;
    unsigned blocks;
    unsigned parts; /* of each of its elements; see by_parts() */

    struct doorbell *doorbell;
    uint32_t order_number, polls;
    bool has_lingerer;    /* one was launched, and has not been seen to leave */
    bool is_posted;       /* the slice in flight is its to run */
    uint64_t launched_us; /* of a small slice in flight that had the GPU to itself; else 0 */
};

struct card {
    struct backend backend;
    int ordinal;
    unsigned multiprocessors;
    unsigned shared_bytes;    /* the most that a block may ask for */
    unsigned compact_threads; /* the most whose stages fit in shared memory */
    unsigned scan_blocks[SOURCE_KINDS][WIDTH_KINDS]; /* that run at once */
    unsigned counts_blocks[WIDTH_KINDS], weigh_blocks[WIDTH_KINDS], row_counts_blocks[WIDTH_KINDS];
    cudaMemPool_t pool;
    void *probe; /* a byte to write, to see whether the context works */
    struct spares spares;
    cudaStream_t memory_streams[MEMORY_STREAMS];
    atomic_uint memory_calls;
    struct kernel_cache *kernels; /* NULL without an NVRTC that works */
    uniqd_error no_compiler_reason;
    struct card_lane lanes[CARD_LANES];
    _Atomic uint64_t last_small_us, busy_until_us, late_us, shared_until_us; /* see lingerer.c */
    atomic_bool broken;
};

static inline struct card *card_of(struct backend *backend) { return (struct card *)backend; }

/* status.c */

/* Turns the result of a CUDA call into ours, and notes a fault that the context cannot outlive. */
uniqd_status card_check(struct card *card, cudaError_t result, const char *doing, uniqd_error *err);

/* Returns from a function that has `card` and `err` unless the CUDA call succeeds. */
#define TRY_CUDA(call, doing) TRY(card_check(card, call, doing, err))

/* Comes before a thread's CUDA calls, and fails once the card is broken. */
uniqd_status card_enter(struct card *card, uniqd_error *err);

/* memory.c and import.c */

uniqd_status card_open_memory(struct card *card, uniqd_error *err);
void card_close_memory(struct card *card);
uniqd_status card_alloc(struct backend *backend, uint64_t bytes, void **out, uniqd_error *err);
uniqd_status card_reserve(struct backend *backend, uint64_t bytes, void **out, uniqd_error *err);
void card_trim(struct backend *backend);
uint64_t card_kept_bytes(struct backend *backend);
uniqd_status card_free_bytes(struct backend *backend, uint64_t *out, uniqd_error *err);
void card_release(struct backend *backend, void *memory, uint64_t bytes);
uniqd_status card_copy(struct backend *backend, void *to, const void *from, uint64_t bytes,
                       uniqd_error *err);
uniqd_status card_copy_peer(struct backend *backend, void *to, struct backend *peer,
                            const void *from, uint64_t bytes, uniqd_error *err);
bool card_pin(struct backend *backend, void *memory, uint64_t bytes);
void card_unpin(struct backend *backend, void *memory);
uniqd_status card_import(struct backend *backend, const uint8_t handle[IPC_HANDLE_BYTES],
                         void **out, uint64_t *bytes, uniqd_error *err);
void card_unimport(struct backend *backend, void *memory);

/* lane.c */

uniqd_status card_open_lanes(struct card *card, const struct cudaDeviceProp *properties,
                             uniqd_error *err);
void card_close_lanes(struct card *card);
uniqd_status card_launch(struct backend *backend, unsigned index, const struct slice *slice,
                         uniqd_error *err);
bool card_poll(struct backend *backend, unsigned index, struct summary *out);
uniqd_status card_wait(struct backend *backend, unsigned index, struct summary *out,
                       uniqd_error *err);
uniqd_status card_run(struct backend *backend, unsigned index, const struct slice *slice,
                      struct summary *out, uniqd_error *err);

/* distinct.c */

uniqd_status card_key_pass(struct backend *backend, unsigned lane, const struct key_pass *pass,
                           uniqd_error *err);
uint64_t card_tally_workspace(struct backend *backend, const struct key_pass *pass);
uniqd_status card_sort(struct backend *backend, unsigned lane, struct sort *sort, uniqd_error *err);

/* shape.c */

struct shape {
    const void *kernel;
    unsigned blocks, threads;
    size_t shared_bytes;
};

uniqd_status card_fit_kernels(struct card *card, uniqd_error *err);
/* These load a kernel. The first gives how many of its blocks run at once. */
uniqd_status card_fit_scan(struct card *card, const void *kernel, unsigned *blocks,
                           uniqd_error *err);
uniqd_status card_fit_gather(struct card *card, const void *kernel, uniqd_error *err);
struct shape card_shape_for(const struct card *card, const struct slice *slice);

/* turn.c */

void card_begin_turn(struct backend *backend, unsigned lane);
uniqd_status card_end_turn(struct backend *backend, uniqd_error *err);
/* NULL unless the calling thread has a turn on this card. */
cudaStream_t card_turn_stream(const struct card *card);
/* Waits for what the calling thread's turn has begun, if it has one. */
uniqd_status card_settle_turn(const struct card *unless_on, uniqd_error *err);
/* Around the launches of a pass. The second waits for them, even if one has failed. */
uniqd_status card_begin_pass(struct card *card, unsigned index, struct pass_launch *out,
                             uniqd_error *err);
uniqd_status card_end_pass(struct card *card, const struct pass_launch *launch,
                           cudaError_t launched, uniqd_error *err);
/* Ends a pass that gives the host no answer, and so may still be running. */
uniqd_status card_leave_pass(struct card *card, const struct pass_launch *launch,
                             cudaError_t launched, uint64_t items, uniqd_error *err);
uniqd_status card_pass(struct backend *backend, unsigned index, const struct pass *pass,
                       struct outcome *out, uniqd_error *err);

/* lingerer.c */

/* Whether the slice should go to the lane's lingering kernel. Every launch asks this first. */
bool card_lingers_for(struct card *card, struct card_lane *lane, const struct slice *slice);
uniqd_status card_post(struct card *card, struct card_lane *lane, const struct slice *slice,
                       uniqd_error *err);
/* For a lane whose slice has no answer yet. */
void card_mind_lingerer(struct card *card, struct card_lane *lane);
/* Sends the lingering kernels away, before work that would wait for them. */
void card_dismiss_lingerers(struct card *card);

/* kernel_cache.c */

/* What prepare() gives. A gather has no use for the numbers. */
struct compiled_kernel {
    const void *function;
    unsigned blocks; /* that run at once */
    unsigned span;   /* the elements that a thread takes from each row */
};

void card_open_kernels(struct card *card, const struct cudaDeviceProp *properties);
void card_close_kernels(struct card *card);
uniqd_status card_prepare(struct backend *backend, const struct program_use *use, bool may_compile,
                          const void **kernel, uniqd_error *err);
void card_forget(struct backend *backend, const void *kernel);
