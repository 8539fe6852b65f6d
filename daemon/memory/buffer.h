/* A buffer: the memory behind a handle or a cached copy. It is resident on a device, a client's
 * mapped memfd or imported GPU memory, or a view of a named array's file.
 *
 * Handles and jobs hold references. Allocating, pinning and freeing can block, so they run on
 * libuv's workers; everything else belongs to the loop.
 */
#pragma once

#include "daemon/device/device.h"
#include "daemon/quota/work.h"
#include "daemon/util/memfd.h"
#include "daemon/util/rwlock.h"
#include "kernels/plan/key_set.h"

/* The last two are embedded in their owners, in rpc/arrays.c and named/version.c. */
enum buffer_kind { BUFFER_RESIDENT, BUFFER_SHARED, BUFFER_IMPORTED, BUFFER_VIEW };

struct buffer {
    enum buffer_kind kind;
    void (*release)(struct buffer *buffer); /* called by the last buffer_unref() */
    unsigned references;
    struct device *location; /* the CPU unless it is resident on a GPU */
    struct charge charge;
    char *data;
    uint64_t bytes;
    bool writable;
    struct rwlock lock;
    unsigned lock_index;  /* among the locks of the latest job to name it, so it need not search */
    unsigned spoil_count; /* jobs in place that stopped midway */
    struct key_set set;   /* a resident buffer of no bytes may be one, or a cached one its table */

    /* See host_copy.h, which sets both. */
    struct copy *host_copy;
    void (*drop_host_copy)(struct buffer *buffer);

    struct {
        uv_work_t unmapping;
        RB_ENTRY(buffer) of_user;
        LIST_ENTRY(buffer) of_pinner;
        int memfd;
        struct guarded_map map;
        dev_t filesystem;
        ino_t inode;
        struct charge descriptor, pinned_bytes;
        struct device *pinner;       /* the GPU that was asked to pin it */
        bool pinned, has_pin_worked; /* the second is the worker's */
        bool is_changing;            /* it awaits its pinning or unpinning */
        struct lock_ticket pinning;
        struct work_item pin;
    } shared;
};

/* For one that is embedded. It starts writable, with one reference and no data. */
void buffer_init(struct buffer *buffer, enum buffer_kind kind, void (*release)(struct buffer *),
                 struct device *location, uint64_t bytes);

/* A resident buffer whose data the caller allocates, of at least one byte. It takes the charge,
 * even if it fails. */
uniqd_status buffer_new(struct device *location, uint64_t bytes, struct charge *charge,
                        struct buffer **out, uniqd_error *err);

/* Maps a sealed memfd. A user who shares the same one again gets the same buffer, so that jobs see
 * overlaps and share one lock whichever handle they name. */
uniqd_status buffer_share(struct device *cpu, struct user *user, int memfd, struct buffer **out,
                          uniqd_error *err);

static inline bool buffer_is_set(const struct buffer *buffer) { return buffer->set.key_size; }

/* Charges a set for what it has grown to, which a job has been charged for until now. */
void buffer_charge_set(struct buffer *buffer);

/* Whether the memory is a client's, which can read and write it at any time. */
static inline bool buffer_is_clients(const struct buffer *buffer) {
    return buffer->kind == BUFFER_SHARED || buffer->kind == BUFFER_IMPORTED;
}

/* Refuses shared memory with holes; see memfd.h. Any thread may ask. */
uniqd_status buffer_check_holes(const struct buffer *buffer, uniqd_error *err);

/* For the holder of a lock that was queued at that spoil_count: refuses if a job ahead of it has
 * left the contents undefined. */
uniqd_status buffer_check_unspoiled(const struct buffer *buffer, unsigned spoil_count,
                                    uniqd_error *err);

/* Whether buffer_pin_for() would pin it now. */
bool buffer_can_pin(const struct buffer *buffer);

/* Queues the pinning of a shared buffer behind a write lock of its own, if that is new, worth it
 * and within the limits. Unpinned memory is only slower. */
void buffer_pin_for(struct buffer *buffer, struct device *gpu);

/* Queues the unpinning of what that GPU has pinned, and gives whether any is left. */
bool buffers_unpin_for(struct device *gpu);

static inline struct buffer *buffer_ref(struct buffer *buffer) {
    buffer->references++;
    return buffer;
}

static inline void buffer_unref(struct buffer *buffer) {
    if (!--buffer->references) buffer->release(buffer);
}
