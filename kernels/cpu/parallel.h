/* Shares slices and copies among a pool's threads, when they are large enough to repay it. */
#pragma once

#include "kernels/cpu/isa.h"
#include "kernels/cpu/pool.h"
#include "proto/util/base.h"

enum {
    CHUNK_BYTES = 128 * KIB,
    CACHED_CHUNK_BYTES = 256 * KIB, /* two of a gather's wait in a second-level cache */
    SHARE_BYTES = 256 * KIB,        /* the least that is worth one more thread */
    PROBE_BYTES = 32 * KIB,         /* what a search looks at before it wakes any */
};

struct engine {
    const struct isa *isa;
    struct pool *pool;
    uint64_t uncached_bytes; /* a pass over this many writes past the caches */
};

struct summary parallel_scan(const struct engine *engine, const struct slice *slice);

struct outcome parallel_pass(const struct engine *engine, const struct pass *pass);

void parallel_copy(const struct engine *engine, void *to, const void *from, uint64_t bytes);
