/* A buffer: the memory behind a handle, either resident on a device or a client's mapped memfd.
 *
 * Handles and jobs hold references. Allocating, pinning and freeing can block, so they run on
 * libuv's workers; everything else belongs to the loop.
 */
#pragma once

#include <sys/types.h>

#include "daemon/claim.h"
#include "daemon/device.h"

struct buffers {
    uv_loop_t *loop;
    LIST_HEAD(, buffer) shared;
    uint64_t pinned_bytes, pinned_limit;
};

struct buffer {
    struct buffers *buffers;
    unsigned references;
    struct device *home; /* charged for it; the CPU for shared memory */
    char *data;
    uint64_t bytes;
    bool writable;
    struct claim_queue claims;
    uv_work_t work;

    bool is_shared;
    struct {
        LIST_ENTRY(buffer) link;
        uid_t uid;
        dev_t filesystem;
        ino_t inode;
        struct backend *pinner; /* the GPU that was asked to pin it */
        bool pinned;
        struct claim pinning;
    } shared;
};

/* A request for a resident buffer, which its caller keeps alive until done is called. */
struct allocation {
    void (*done)(struct allocation *allocation);
    uniqd_status status;
    uniqd_error error;
    struct buffer *buffer; /* on success, with one reference */
};

/* Calls allocation->done exactly once, perhaps before it returns. */
void buffer_allocate(struct buffers *buffers, struct device *home, uint64_t bytes,
                     struct allocation *allocation);

/* Maps a sealed memfd. A user who shares the same one again gets the same buffer, so that jobs see
 * overlaps and take turns whichever handle they name. */
uniqd_status buffer_share(struct buffers *buffers, struct device *cpu, uid_t uid, int memfd,
                          struct buffer **out, uniqd_error *err);

/* Whether buffer_pin_for() would pin it now. */
bool buffer_can_pin(const struct buffer *buffer);

/* Queues the pinning of a shared buffer as a claim of its own, if that is new, worth it and within
 * the limit. Unpinned memory is only slower. */
void buffer_pin_for(struct buffer *buffer, struct backend *gpu);

struct buffer *buffer_ref(struct buffer *buffer);
void buffer_unref(struct buffer *buffer);
