/* The devices that the daemon serves from: the CPU, and each GPU it was given. */
#pragma once

#include "daemon/config/settings.h"
#include "daemon/device/allocator.h"
#include "daemon/device/card.h"
#include "daemon/device/executor.h"
#include "daemon/quota/quota.h"
#include "kernels/cost.h"

/* A GPU that is taken back goes through these from the second on, and its slot is used again. */
enum device_state { DEVICE_VACANT, DEVICE_SERVING, DEVICE_DRAINING, DEVICE_CLOSING };

/* A request that waits for an idle GPU's context to be taken again. */
struct context_waiter {
    void (*answer)(struct context_waiter *waiter, uniqd_status status, const uniqd_error *error);
    TAILQ_ENTRY(context_waiter) link;
};

struct device {
    enum device_state state;
    struct devices *devices;
    struct card *card;        /* NULL for the CPU */
    uint64_t drained_us;      /* when the jobs of a draining GPU are stopped */
    struct backend tombstone; /* stands in for a closed back end: its names, and no operations */
    struct backend *backend;
    unsigned slot; /* its index in struct devices, in each user's shares, and in the accounting */
    uint64_t jobs_done;
    struct throughput throughput;
    unsigned load_jobs; /* placed on it and not yet ended */
    uint64_t load_us;   /* what they should take */

    /* A GPU that has given its context back still serves, with a tombstone and no executors. */
    bool was_used; /* since the GPU manager last looked */
    bool wants_context;
    uint64_t idle_since_us, context_failed_us;
    TAILQ_HEAD(, context_waiter) context_waiters;

    struct accounting *accounting;
    uv_loop_t *loop;
    struct allocator allocator;
    struct executor *executors;
    unsigned executor_count, busy_executors;

    /* For daemon/memory. */
    TAILQ_HEAD(, copy) copies; /* least recently used first */
    uint64_t copy_count, copy_bytes;
    uint64_t copy_uses, copy_loads, copy_evictions;
    struct memory_waiters memory_waiters; /* the first of each user */
    uint64_t refunds_reviewed;
    LIST_HEAD(, buffer) pinned; /* the shared buffers that it was asked to pin */
};

struct devices {
    struct device all[MAX_DEVICES]; /* the CPU first */
    unsigned count;                 /* of slots that have ever been used */
    struct accounting *accounting;
    uv_async_t *wake;
    const struct options *options;
    struct card cards[MAX_GPUS]; /* by CUDA's ordinal */
    /* Has the GPU manager look at wants_context, later. */
    void (*on_context_wanted)(void *manager);
    void *manager;
    uniqd_error no_gpu_reason; /* for when none serves */
    struct reuse_history history;
};

// NOLINTBEGIN(bugprone-macro-parentheses): each declares the variable that it is given
#define FOR_EACH_GPU(gpu, devices)                                                                 \
    for (struct device *gpu = (devices)->all + 1; gpu < (devices)->all + (devices)->count; gpu++)
#define FOR_EACH_DEVICE(each, devices)                                                             \
    for (struct device *each = (devices)->all; each < (devices)->all + (devices)->count; each++)
#define FOR_EACH_EXECUTOR(each, device)                                                            \
    for (struct executor *each = (device)->executors;                                              \
         each < (device)->executors + (device)->executor_count; each++)
// NOLINTEND(bugprone-macro-parentheses)

/* Opens the CPU; the GPU manager adds the GPUs. */
uniqd_status devices_open(struct devices *devices, const struct options *options,
                          struct accounting *accounting, uv_async_t *wake, uniqd_error *err);
/* Copes with a failed devices_open(). */
void devices_close(struct devices *devices);

/* Both take over the back end, even if they fail. The CPU has no identity. The second is for a GPU
 * that has no context. */
uniqd_status devices_add(struct devices *devices, struct backend *backend,
                         const struct gpu_identity *identity, uniqd_error *err);
uniqd_status device_attach(struct device *device, struct backend *backend, uniqd_error *err);
/* For when the limits have changed. */
void devices_note_limits(struct devices *devices);

/* Closing an idle device takes three steps, of which the second blocks and suits any thread. After
 * only the first two, it is a GPU with no context. */
struct device_parts {
    struct backend *backend; /* NULL if it had no context */
    struct executor *executors;
    unsigned executor_count;
};
struct device_parts device_take_parts(struct device *device);
void device_parts_close(struct device_parts *parts);
void devices_free_slot(struct devices *devices, struct device *device);

/* Whether new work may go to it. */
static inline bool device_serves(const struct device *device) {
    return device->state == DEVICE_SERVING;
}

/* Whether its back end is open. */
static inline bool device_has_context(const struct device *device) {
    return device->backend != &device->tombstone;
}

/* Whether other programs have lately been busy on it. */
static inline bool device_is_shared(const struct device *device) {
    return device->card && device->card->sharing.is_shared;
}

/* These are for a GPU with no context, which is then taken off the loop. */
void device_want_context(struct device *gpu);
void device_await_context(struct device *gpu, struct context_waiter *waiter);
void device_answer_waiters(struct device *gpu, uniqd_status status, const uniqd_error *error);

/* NULL if none serves. */
const struct device *devices_first_gpu(const struct devices *devices);

static inline struct device *devices_cpu(struct devices *devices) { return &devices->all[0]; }

/* The most that a new array could have, with copies evicted and jobs ended. */
int64_t device_capacity(const struct device *device);
/* What is left under its cap now, which is negative past a lowered one. */
int64_t device_unused(const struct device *device);
/* NULL with no GPU. */
struct device *devices_best_gpu(struct devices *devices, int64_t (*score)(const struct device *));

/* Makes reservation_review() look at its memory waiters again. */
static inline void device_note_refund(struct device *device) {
    device->accounting->refunds[device->slot]++;
}
