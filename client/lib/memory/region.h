/* Regions: the host memory that a client maps, and its registration with the daemon. */
#pragma once

#include "client/lib/memory/shared_array.h"
#include "client/lib/transport/rpc.h"
#include "kernels/plan/key_set.h"

/* Handles with this bit are the daemon's. Of the rest, odd ones name a REGION_RESIDENT, and even
 * ones a REGION_SET. */
#define DAEMON_HANDLE_BIT (UINT64_C(1) << 63)

static inline bool is_in_daemon(const uniqd_array *array) {
    return array->named || array->handle & DAEMON_HANDLE_BIT;
}

static inline bool is_own_set(uint64_t handle) {
    return handle && !(handle & (DAEMON_HANDLE_BIT | 1));
}

/* The idle scratch that is pooled for reuse, which is also the most that submitted jobs stage. */
#define SCRATCH_POOL_BYTES (48 * MIB)
#define MAX_SCRATCH_BYTES (16 * MIB)

enum region_kind {
    REGION_SHARED,   /* from uniqd_alloc_shared() */
    REGION_FOREIGN,  /* another client's shared array, for as long as jobs use it */
    REGION_RESIDENT, /* a resident array that lives in the caller */
    REGION_SET,      /* a set that lives in the caller, and has memory of its own */
    REGION_SCRATCH,  /* a staging buffer for host arrays that are too large for a payload */
};

struct call_leaf;

struct region {
    enum region_kind kind;
    char *data;
    uint64_t bytes;
    int memfd;                   /* -1 if it is never to be registered again */
    struct remote_handle remote; /* the daemon's mapping */
    uint64_t own_handle;         /* for REGION_RESIDENT and REGION_SET */
    struct key_set set;
    unsigned users;
    struct shared_array *shared; /* if set, it owns the mapping and the memfd */
    struct call_leaf *first_use; /* scratch for call_lock() */
    bool is_freed;               /* it is unmapped with its last user */
    TAILQ_ENTRY(region) entry;
};

struct regions {
    struct channel *channel;
    TAILQ_HEAD(, region) all; /* least recently used scratch first */
    void *index;           /* a tsearch() tree of all but scratch, by handle or else by address */
    unsigned shared_count; /* the shared arrays that this client made and has not freed */
};

/* Unmaps all regions, or all but the program's arrays; the daemon's mappings go with the link. */
void regions_clear(struct regions *regions, bool keep_arrays);

/* Each of the next four counts the caller as a user, and pairs with region_release(). */

/* Zeroed memory. */
uniqd_status region_new(struct regions *regions, enum region_kind kind, uint64_t bytes,
                        struct region **out, uniqd_error *err);
/* Registered scratch of at least that size, with any contents. *out may be set on failure too. */
uniqd_status region_acquire_scratch(struct regions *regions, uint64_t bytes,
                                    struct deadline deadline, struct region **out,
                                    uniqd_error *err);
/* The region that has the array's handle or contains all its data; or NULL. */
struct region *region_acquire(struct regions *regions, const uniqd_array *array);
/* Sets *out if the array lies in another client's shared array. */
uniqd_status region_acquire_foreign(struct regions *regions, const uniqd_array *array,
                                    struct region **out, uniqd_error *err);
/* Accepts NULL, and may wait for the daemon. */
void region_release(struct regions *regions, struct region *region, struct deadline deadline);

/* Has the daemon map it on the present link, unless it has. Fails as rpc_attempt() does. */
uniqd_status region_register(struct regions *regions, struct region *region,
                             struct deadline deadline, uniqd_error *err);
