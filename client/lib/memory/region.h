/* Regions: the memory that a client maps, and what the daemon knows it by. */
#pragma once

#include "client/lib/memory/ipc_export.h"
#include "client/lib/memory/pack.h"
#include "client/lib/memory/shared_array.h"
#include "client/lib/transport/rpc.h"

/* Handles with this bit are the daemon's. The rest name REGION_RESIDENT memory. */
#define DAEMON_HANDLE_BIT (UINT64_C(1) << 63)

/* Scratch memory kept for reuse, and the most that submitted jobs stage ahead of the next one. */
#define SCRATCH_BYTES (48 * MIB)
#define MAX_SCRATCH_REGION_BYTES (16 * MIB)

enum region_kind {
    REGION_SHARED,   /* from uniqd_alloc_shared() */
    REGION_FOREIGN,  /* another client's shared array, for as long as jobs use it */
    REGION_RESIDENT, /* a resident array that lives in the caller */
    REGION_SCRATCH,  /* carries host arrays that are too large for a payload */
};

struct region {
    enum region_kind kind;
    char *data;
    uint64_t bytes;
    int memfd;           /* -1 if it is never to be shared again */
    struct lease lease;  /* the daemon's mapping */
    uint64_t own_handle; /* for REGION_RESIDENT */
    unsigned users;
    struct shared_array *shared; /* if set, it owns the mapping and the memfd */
    bool is_freed;               /* it goes with its last user */
    TAILQ_ENTRY(region) entry;
};

struct regions {
    struct channel *channel;
    TAILQ_HEAD(, region) all; /* scratch that was given back longest ago comes first */
    unsigned shared_count;    /* the shared arrays that this client made and has not freed */
    struct loans loans;
};

void regions_init(struct regions *regions, struct channel *channel);
/* Unmaps everything; the daemon lets go when the link ends. */
void regions_destroy(struct regions *regions);
/* Keeps the caller's arrays, and drops what the parent's jobs were using. */
void regions_after_fork(struct regions *regions);

/* Zeroed memory, with the caller as its one user. */
uniqd_status region_new(struct regions *regions, enum region_kind kind, uint64_t bytes,
                        struct region **out, uniqd_error *err);
/* A scratch region of at least that size, with any contents, and the caller as its one user. */
uniqd_status region_take_scratch(struct regions *regions, uint64_t bytes, struct region **out,
                                 uniqd_error *err);

/* The region that has the array's handle or holds all its data, with one more user; or NULL. */
struct region *region_hold(struct regions *regions, const uniqd_array *array);
/* The same for a view that it lacks, but that lies in another client's shared array. *out may be
 * NULL. */
uniqd_status region_hold_foreign(struct regions *regions, const uniqd_array *array,
                                 struct region **out, uniqd_error *err);
/* Accepts NULL, and may wait for the daemon. */
void region_let_go(struct regions *regions, struct region *region, struct patience patience);

/* Gives it a lease on the present link, unless it has one. Fails as ask_here() does. */
uniqd_status region_share(struct regions *regions, struct region *region, struct patience patience,
                          uniqd_error *err);
