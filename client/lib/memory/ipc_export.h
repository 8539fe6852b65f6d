/* IPC exports: the CUDA allocations of this process that the daemon has open, by CUDA IPC.
 *
 * CUDA does not reclaim a freed allocation while another process has it open, so an export closes
 * with its job. Opening is slow, though, so a few small ones are cached while the GPU has memory to
 * spare. A reaper thread, which lives only while there are exports, evicts the idle ones.
 */
#pragma once

#include "client/lib/memory/cuda_driver.h"
#include "client/lib/transport/rpc.h"

struct ipc_export {
    struct device_pointer memory;
    bool is_buffer; /* the library's own staging buffer, for memory that CUDA IPC cannot export */
    struct remote_handle remote;
    unsigned users;
    bool is_evicted; /* it closes with its last user, and gets no new one */
    uint64_t idle_since_us;
    LIST_ENTRY(ipc_export) entry;
};

struct ipc_exports {
    struct channel *channel;
    LIST_HEAD(, ipc_export) all;         /* most recently used first */
    unsigned closing;                    /* unlisted, and waiting for the daemon or the driver */
    uint64_t had_memory_at_us[MAX_GPUS]; /* when each GPU was last seen with memory to spare */
    bool has_reaper, is_stopping;
    bool must_join; /* a reaper was started, and may have exited */
    pthread_t reaper;
    pthread_cond_t changed;
};

/* Also after a fork, since the child has none of its parent's CUDA memory. */
void ipc_exports_init(struct ipc_exports *exports, struct channel *channel);
void ipc_exports_destroy(struct ipc_exports *exports);

/* These two pair with ipc_export_release(). The second gives a buffer of at least that size. */
uniqd_status ipc_export_acquire(struct ipc_exports *exports, const struct device_pointer *memory,
                                struct ipc_export **out, uniqd_error *err);
uniqd_status ipc_export_acquire_buffer(struct ipc_exports *exports, void *context, uint64_t bytes,
                                       struct ipc_export **out, uniqd_error *err);
/* Accepts NULL, and may wait for the daemon. */
void ipc_export_release(struct ipc_exports *exports, struct ipc_export *ipc,
                        struct deadline deadline);

/* Has the daemon open it on the present link, unless it has. Fails as rpc_attempt() does. */
uniqd_status ipc_export_register(struct ipc_exports *exports, struct ipc_export *ipc,
                                 struct deadline deadline, uniqd_error *err);

/* Evicts the export that the address lies in, or with NULL all. */
void ipc_exports_evict(struct ipc_exports *exports, const void *address, struct deadline deadline);
