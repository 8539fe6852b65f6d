/* Keeps the daemon out of the last of a GPU's memory, whoever has taken the rest.
 *
 * It stands in for the back end's alloc() and reserve(), so that arrays, copies, scratch and
 * staging buffers all pass it, on whichever thread they are made.
 */
#pragma once

#include <stdatomic.h>

#include "daemon/config/limits.h"
#include "kernels/backend/backend.h"

struct headroom {
    struct backend_ops ops;
    const struct backend_ops *unguarded;
    const struct limits *limits;
    _Atomic uint64_t being_taken; /* bytes */
    atomic_uint being_freed; /* pieces that the accounting has refunded, but workers still hold */
};

/* It must outlive the back end. */
void headroom_guard(struct headroom *headroom, struct backend *gpu, const struct limits *limits);
