/* The daemon's side of a device's memory: GPU headroom, deferred frees, and trimming the back end's
 * block cache once nothing has been freed for a while. */
#pragma once

#include <stdatomic.h>
#include <uv.h>

#include "daemon/config/limits.h"
#include "kernels/backend/backend.h"

struct allocator {
    struct backend *backend;
    struct backend_ops ops; /* a GPU's, with the headroom check in alloc() and reserve() */
    const struct backend_ops *unguarded;
    const struct limits *limits;
    bool is_integrated;           /* the GPU's memory is the machine's */
    _Atomic uint64_t being_taken; /* bytes */
    atomic_uint being_freed;      /* deferred frees that are refunded, but not yet done */
    uv_timer_t trim_timer;        /* keeps no loop running */
    uv_work_t trim;
    bool is_trimming;
};

void allocator_init(struct allocator *allocator, uv_loop_t *loop, const struct limits *limits);
/* Interposes on a GPU's allocations, so that arrays, copies, scratch and staging buffers all leave
 * gpu_headroom to other programs, on whichever thread they are made. */
void allocator_attach(struct allocator *allocator, struct backend *backend);

/* Calls end() on a worker, on a copy of the object; or if memory is out, at once on the object. The
 * allocator is that of the device whose memory this frees, or NULL. */
void defer_free(uv_loop_t *loop, struct allocator *allocator, void (*end)(void *object),
                void *object, size_t size);
