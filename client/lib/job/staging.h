/* A depot: memory in the daemon's reach, for those host arrays of one call that fit no payload.
 *
 * New shared pages cost fifteen times what filling them does, so only a small depot is scratch,
 * which is reused. A large one is a resident array, and is filled and emptied through scratch.
 */
#pragma once

#include "client/lib/memory/region.h"

struct call;

struct depot {
    uint64_t bytes; /* 0 if the call needs none */
    struct region *scratch;
    struct lease resident;
};

static inline bool depot_is_scratch(const struct channel *channel, uint64_t bytes) {
    return channel->transport == TRANSPORT_LOCAL && bytes <= MAX_SCRATCH_REGION_BYTES;
}

/* Before it opens: adds room for the array's cargo, and gives its offset. */
uint64_t depot_reserve(struct depot *depot, const uniqd_array *array);

/* The rest are for the call's own depot, on the present link. Close it even if it fails to open. */
uniqd_status depot_open(struct call *call, uint64_t *handle, uniqd_error *err);
uniqd_status depot_store(struct call *call, const uniqd_array *from, uint64_t offset,
                         uniqd_error *err);
uniqd_status depot_fetch(const struct call *call, uint64_t offset, const uniqd_array *to,
                         uniqd_error *err);
void depot_close(struct call *call);
